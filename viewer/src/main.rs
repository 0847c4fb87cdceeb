//! `ptrace-view`: opens the window.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ptrace_analyzer::files::user;
use ptrace_analyzer::present::text::printable;
use ptrace_view::{Action, App, Format, Memory, Purpose, View};

/// Show where an MPI run's time went, or how a program scales.
#[derive(Parser)]
#[command(name = "ptrace-view", version)]
struct Cli {
    /// Without one, a start page offers examples and recent files
    #[arg(value_name = "TRACE|STUDY")]
    input: Option<PathBuf>,
    /// A later run to compare it with
    after: Option<PathBuf>,
    /// The view to start in
    #[arg(long, value_enum, requires = "input")]
    view: Option<View>,
    /// [default: the last one chosen, or the desktop's]
    #[arg(long, value_enum)]
    theme: Option<Theme>,
    /// The window's size
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1280x800", value_parser = parse_size)]
    size: [f32; 2],
    /// Save the first finished picture and exit
    #[arg(long, value_name = "FILE.png")]
    screenshot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Theme {
    Light,
    Dark,
}

const SMALLEST: [f32; 2] = [900.0, 560.0];

fn parse_size(text: &str) -> Result<[f32; 2], String> {
    let size =
        text.split_once('x').and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    size.filter(|size: &[f32; 2]| {
        size.iter().zip(SMALLEST).all(|(length, least)| (least..=8192.0).contains(length))
    })
    .ok_or_else(|| format!("expected a size from {}x{} to 8192x8192", SMALLEST[0], SMALLEST[1]))
}

struct Window<'a> {
    app: App,
    /// With `--screenshot`, the window closes when it is done and leaves here what went wrong.
    unattended: Option<&'a Cell<Option<String>>>,
}

impl eframe::App for Window<'_> {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.app.ui(ui);
        if let Some(failure) = self.unattended.filter(|_| self.app.is_idle()) {
            failure.set(self.app.failure.clone());
            ui.ctx().send_viewport_cmd(egui::ViewportCommand::Close);
        }
    }
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ptrace-view: {}", printable(&error));
            ExitCode::from(2)
        }
    }
}

fn run(cli: Cli) -> Result<(), String> {
    let failure = Cell::new(None);
    let unattended = cli.screenshot.is_some().then_some(&failure);
    // A script's picture does not depend on what the user did last, nor does it become a recent file.
    let memory = if unattended.is_some() { Memory::default() } else { Memory::of_user() };
    let mut app = App::new(memory, user::cache().unwrap_or(".ptrace-run".into()));
    app.is_unattended = unattended.is_some();
    let actions = [
        cli.input.map(|path| Action::Use(Purpose::Open, path)),
        cli.after.map(|path| Action::Use(Purpose::Compare, path)),
        cli.view.map(Action::Switch),
        cli.screenshot.map(|path| Action::Use(Purpose::Export(Format::Png), path)),
    ];
    let viewport = egui::ViewportBuilder::default()
        .with_inner_size(cli.size)
        .with_min_inner_size(SMALLEST)
        .with_app_id("ptrace-view");
    let create: eframe::AppCreator = Box::new(|creation| {
        let (ctx, mut app) = (&creation.egui_ctx, app);
        app.attach(ctx);
        if let Some(theme) = cli.theme {
            ctx.set_theme(egui::Theme::from_dark_mode(theme == Theme::Dark));
        }
        actions.into_iter().flatten().for_each(|action| app.queue(ctx, action));
        Ok(Box::new(Window { app, unattended }))
    });
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    eframe::run_native("ptrace-view", options, create).map_err(|error| without_window(&error.to_string()))?;
    failure.take().map_or(Ok(()), Err)
}

fn without_window(error: &str) -> String {
    // The cause comes last, after places in the window library's source.
    let cause = error.rsplit(": ").next().unwrap_or_default().trim_end_matches('.');
    format!(
        "cannot open a window: {cause}. Without a display, `ptrace-run report TRACE -o report.html` shows the same"
    )
}
