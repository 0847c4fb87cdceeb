use std::fs;
use std::path::{Path, PathBuf};

use egui::{Key, Theme};

use super::{Window, ring};
use crate::examples::EXAMPLES;
use crate::{Action, Purpose};

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        fs::read(&self.0).map_err(|error| error.to_string())
    }
}

impl Window {
    fn drop_file(&mut self, name: &str, content: &str) {
        let path = self.home.path().join(name);
        fs::write(&path, content).unwrap();
        self.harness.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(path)));
        self.settle();
    }

    fn export(&mut self, item: &str, name: &str) {
        self.click("File");
        self.click_containing(item);
        self.type_into("Name or path", name);
        self.click("Save");
    }
}

const TIMES: &str = "ranks,time\n1,8\n2,4\n4,2.5\n";

#[test]
fn every_example_opens_from_the_start_page() {
    for example in EXAMPLES {
        let mut window = Window::new();
        window.click(&format!("Open {}", example.name));
        assert_eq!(window.harness.state().failure, None);
        window.assert_shows("Efficiency");
    }
}

#[test]
fn a_dropped_file_opens_and_becomes_a_recent_one() {
    let mut window = Window::new();
    window.drop_file("times.csv", TIMES);
    window.assert_shows("Speedup");
    window.harness.key_press_modifiers(egui::Modifiers::COMMAND, Key::W);
    window.settle();
    window.click("Reopen times.csv");
    window.click_containing("weak scaling");
    window.assert_shows("Scaled speedup");
}

#[test]
fn a_bad_file_gives_a_message_and_keeps_what_is_open() {
    let mut window = Window::showing(ring(4, 30));
    window.drop_file("holiday.jpg", "no trace");
    window.assert_shows("holiday.jpg: ");
    window.assert_shows("Findings");
}

#[test]
fn the_dialog_walks_folders() {
    let mut window = Window::showing(ring(2, 10));
    fs::create_dir(window.home.path().join("runs")).unwrap();
    fs::write(window.home.path().join("runs/times.csv"), TIMES).unwrap();
    let ctx = window.harness.ctx.clone();
    window.harness.state_mut().queue(&ctx, Action::Choose(Purpose::Open));
    window.settle();
    window.click_containing("runs/");
    window.click_containing("times.csv");
    window.assert_shows("Speedup");
}

#[test]
fn exports_write_their_files_and_spare_others() {
    let mut window = Window::showing(ring(4, 30));
    let home = window.home.path().to_owned();
    window.export("Export HTML", "out.html");
    assert!(fs::read_to_string(home.join("out.html")).unwrap().contains("solve.c:88"));
    window.export("Export CSV", "tables");
    assert_eq!(fs::read_to_string(home.join("tables/ranks.csv")).unwrap().lines().count(), 5);
    fs::write(home.join("thesis.html"), "mine").unwrap();
    window.export("Export HTML", "thesis.html");
    window.assert_shows("already holds other data");
    assert_eq!(fs::read_to_string(home.join("thesis.html")).unwrap(), "mine");
}

#[test]
fn keys_switch_the_theme_and_list_the_shortcuts() {
    let mut window = Window::new();
    window.harness.ctx.set_theme(Theme::Light);
    window.press(Key::T);
    assert_eq!(window.harness.ctx.theme(), Theme::Dark);
    window.press(Key::F1);
    window.assert_shows("On the timeline");
}

#[test]
fn every_view_stops_repainting() {
    let mut window = Window::showing(ring(4, 30));
    window.load(Purpose::Compare, ring(4, 10));
    for key in [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6] {
        window.press(key);
        window.harness.run_steps(8);
        let delay = window.harness.output().viewport_output[&egui::ViewportId::ROOT].repaint_delay;
        assert_eq!(delay, std::time::Duration::MAX, "{key:?}");
    }
}
