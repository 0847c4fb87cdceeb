//! A sortable table that lays out only the rows in sight, so that 10,000 ranks cost no more than ten.

use egui::{Color32, CursorIcon, Rangef, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, pos2, vec2};
use ptrace_analyzer::present::palette;
use ptrace_analyzer::present::table::{Cell, Table};
use ptrace_analyzer::present::text::shortened;

use super::{note, one_line};
use crate::theme;

const ROW_HEIGHT: f32 = 22.0;
const FONT_SIZE: f32 = 13.5;
const PADDING: f32 = 6.0;
/// Room for the triangle that marks the sorted column.
const MARKER: f32 = 10.0;

pub struct TableView {
    table: Table,
    /// The table's rows in the order shown.
    order: Vec<usize>,
    sort: Option<Sort>,
    filter: String,
    /// Empty until the first frame, which has the fonts to measure with.
    shapes: Vec<ColumnShape>,
    is_clickable: bool,
    /// The row to mark, counted in the table's own order.
    pub selected: Option<usize>,
}

#[derive(Clone, Copy)]
struct Sort {
    column: usize,
    is_descending: bool,
}

struct ColumnShape {
    natural_width: f32,
    is_numeric: bool,
    full_bar: Option<f64>,
}

impl TableView {
    pub fn new(table: Table) -> Self {
        let order = (0..table.row_count()).collect();
        Self {
            table,
            order,
            sort: None,
            filter: String::new(),
            shapes: Vec::new(),
            is_clickable: false,
            selected: None,
        }
    }

    pub fn clickable(self) -> Self {
        Self { is_clickable: true, ..self }
    }

    /// Shows only the rows with a text that contains `filter`, in either case.
    pub fn set_filter(&mut self, filter: &str) {
        if filter != self.filter {
            self.filter = filter.into();
            self.reorder();
        }
    }

    /// Returns the row that was clicked, counted in the table's own order.
    pub fn ui(&mut self, ui: &mut Ui, max_rows: usize) -> Option<usize> {
        if self.order.is_empty() {
            note(ui, if self.filter.is_empty() { "None." } else { "Nothing matches the filter." });
            return None;
        }
        if self.shapes.is_empty() {
            self.measure(ui);
        }
        let mut clicked = None;
        let widths = self.widths(ui.available_width() - ui.spacing().scroll.allocated_width());
        ScrollArea::horizontal().id_salt(self.table.name).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.header(ui, &widths);
            let height = ROW_HEIGHT * self.order.len().min(max_rows) as f32;
            let rows = ScrollArea::vertical().max_height(height).min_scrolled_height(height);
            rows.show_rows(ui, ROW_HEIGHT, self.order.len(), |ui, places| {
                for &row in &self.order[places] {
                    if self.row(ui, row, &widths) {
                        clicked = Some(row);
                    }
                }
            });
        });
        if self.order.len() > max_rows {
            note(ui, &ptrace_analyzer::present::units::counted(self.order.len() as u64, "row"));
        }
        clicked
    }

    fn reorder(&mut self) {
        let filter = self.filter.to_lowercase();
        let matches = |cell: &Cell| matches!(cell, Cell::Text(text) if text.to_lowercase().contains(&filter));
        self.order = (0..self.table.row_count())
            .filter(|&row| {
                filter.is_empty() || self.table.columns.iter().any(|column| matches(&column.cells[row]))
            })
            .collect();
        if let Some(Sort { column, is_descending }) = self.sort {
            let cells = &self.table.columns[column].cells;
            self.order.sort_by(|&a, &b| {
                if is_descending { cells[b].order(&cells[a]) } else { cells[a].order(&cells[b]) }
            });
        }
    }

    fn measure(&mut self, ui: &Ui) {
        const SAMPLE: usize = 100;
        let width = |text: &str| {
            one_line(ui, &shortened(text, 80), FONT_SIZE, Color32::WHITE, f32::INFINITY).size().x
        };
        for column in &self.table.columns {
            let sample =
                column.cells.iter().take(SAMPLE).chain(column.cells.iter().max_by(|a, b| a.order(b)));
            let widest =
                sample.map(|cell| width(&cell.readable())).fold(width(&column.title) + MARKER, f32::max);
            let natural_width = widest.ceil() + 2.0 * PADDING + 2.0;
            self.shapes.push(ColumnShape {
                natural_width,
                is_numeric: column.is_numeric(),
                full_bar: column.full_bar(),
            });
        }
    }

    /// Spare room is shared by all columns; what is lacking comes out of the widest texts, down to a point.
    fn widths(&self, room: f32) -> Vec<f32> {
        const NARROWEST_TEXT: f32 = 90.0;
        let capped = |cap: f32| {
            self.shapes.iter().map(move |shape| {
                if shape.is_numeric { shape.natural_width } else { shape.natural_width.min(cap) }
            })
        };
        let mut cap = room;
        while cap > NARROWEST_TEXT && capped(cap).sum::<f32>() > room - 1.0 {
            cap -= 2.0;
        }
        let extra = (room - 1.0 - capped(cap).sum::<f32>()).max(0.0) / self.shapes.len() as f32;
        capped(cap).map(|width| width + extra).collect()
    }

    fn header(&mut self, ui: &mut Ui, widths: &[f32]) {
        let (rect, _) = ui.allocate_exact_size(vec2(widths.iter().sum(), ROW_HEIGHT), Sense::hover());
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, ui.visuals().window_stroke);
        for (index, cell) in cells(rect, widths).enumerate() {
            let column = &self.table.columns[index];
            let sort = self.sort.filter(|sort| sort.column == index);
            let response = ui.interact(cell, ui.auto_id_with(column.key), Sense::click());
            response.widget_info(|| WidgetInfo::labeled(Role::ColumnHeader, true, &column.title));
            let title = match sort {
                Some(sort) => format!("{}{}", column.title, if sort.is_descending { "▾" } else { "▴" }),
                None => column.title.to_string(),
            };
            let ink = if sort.is_some() || response.hovered() { palette::TEXT } else { palette::MUTED };
            self.write(ui, index, cell, &title, theme::color(ui, ink));
            let help = if column.help.is_empty() { "Click to sort" } else { column.help };
            if response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text(help).clicked() {
                let is_descending = sort.map_or(self.shapes[index].is_numeric, |sort| !sort.is_descending);
                self.sort = Some(Sort { column: index, is_descending });
                self.reorder();
            }
        }
    }

    fn row(&self, ui: &mut Ui, row: usize, widths: &[f32]) -> bool {
        let sense = if self.is_clickable { Sense::click() } else { Sense::hover() };
        let (rect, mut response) = ui.allocate_exact_size(vec2(widths.iter().sum(), ROW_HEIGHT), sense);
        let texts: Vec<String> =
            self.table.columns.iter().map(|column| column.cells[row].readable()).collect();
        response.widget_info(|| WidgetInfo::labeled(Role::Row, true, texts.join(" | ")));
        if self.selected == Some(row) {
            ui.painter().rect_filled(rect, 3, ui.visuals().selection.bg_fill);
        } else if response.hovered() {
            ui.painter().rect_filled(rect, 3, ui.visuals().faint_bg_color);
        }
        for (index, cell) in cells(rect, widths).enumerate() {
            let content = &self.table.columns[index].cells[row];
            if let Some((value, full)) = content.value().zip(self.shapes[index].full_bar) {
                let mut bar = cell.shrink2(vec2(3.0, 3.0));
                bar.min.x = bar.max.x - bar.width() * (value.abs() / full) as f32;
                ui.painter().rect_filled(bar, 2, theme::color(ui, palette::ACCENT).gamma_multiply(0.2));
            }
            let ink = match content {
                Cell::Unknown => palette::MUTED,
                Cell::TimeChange(change) | Cell::ShareChange(change) if *change > 0.0 => palette::BAD,
                Cell::TimeChange(change) | Cell::ShareChange(change) if *change < 0.0 => palette::GOOD,
                _ => palette::TEXT,
            };
            let is_cut = self.write(ui, index, cell, &texts[index], theme::color(ui, ink));
            if is_cut && ui.rect_contains_pointer(cell) {
                response = response.on_hover_text_at_pointer(&texts[index]);
            }
        }
        self.is_clickable && response.on_hover_cursor(CursorIcon::PointingHand).clicked()
    }

    /// Returns whether the text had to be cut.
    fn write(&self, ui: &Ui, column: usize, cell: Rect, text: &str, color: Color32) -> bool {
        let room = cell.width() - 2.0 * PADDING;
        let mut galley = one_line(ui, text, FONT_SIZE, color, f32::INFINITY);
        let is_cut = galley.size().x > room;
        let mut letters = text.chars().count();
        // The middle goes, so that a site keeps its line number.
        while galley.size().x > room && letters > 1 {
            letters = ((letters as f32 * room / galley.size().x) as usize).clamp(1, letters - 1);
            galley = one_line(ui, &shortened(text, letters), FONT_SIZE, color, f32::INFINITY);
        }
        let x = if self.shapes[column].is_numeric {
            cell.right() - PADDING - galley.size().x
        } else {
            cell.left() + PADDING
        };
        ui.painter().galley(pos2(x, cell.center().y - galley.size().y / 2.0), galley, color);
        is_cut
    }
}

fn cells(row: Rect, widths: &[f32]) -> impl Iterator<Item = Rect> {
    widths.iter().scan(row.left(), move |left, width| {
        *left += width;
        Some(Rect::from_x_y_ranges(Rangef::new(*left - width, *left), row.y_range()))
    })
}
