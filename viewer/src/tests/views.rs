use egui::{Key, PointerButton, pos2};
use egui_kittest::kittest::Queryable;
use ptrace_analyzer::builder::{TraceBuilder, ms};

use super::{Window, ring};
use crate::Purpose;

#[test]
fn the_overview_leads_with_a_finding_that_leads_to_the_timeline() {
    let mut window = Window::showing(ring(4, 30));
    window.assert_shows("saves about 150 ms of 300 ms (50%)");
    window.assert_shows("Load balance");
    window.click("Show finding 1");
    window.assert_shows("solve.c:88");
    let span = window.harness.state().run.as_ref().unwrap().timeline.visible_span();
    assert!((0.02..0.15).contains(&span.length().seconds()), "{span:?}");
}

#[test]
fn a_healthy_run_and_a_deadlock_say_so() {
    Window::showing(ring(4, 10)).assert_shows("this run is healthy");
    let deadlock = TraceBuilder::with_ranks(2).each_rank(|rank, script| script.at("a.c:7").recv(1 - rank));
    let mut window = Window::showing(deadlock.build());
    window.assert_shows("Rank 0 ended in MPI_Recv at a.c:7, waiting for rank 1");
    for view in ["Timeline", "Bottlenecks", "Profile", "Communication"] {
        window.click(view);
    }
    window.assert_shows("No point-to-point messages");
}

#[test]
fn bottlenecks_name_the_cause_and_predict_its_fix() {
    let mut window = Window::showing(ring(4, 30));
    window.click("Bottlenecks");
    window.assert_shows("3 | compute before MPI_Allreduce | solve.c:88 | 600 ms");
    window.click("The load were balanced");
    window.assert_shows("150 ms instead of 300 ms");
    window.click("Some code were faster");
    window.assert_shows("75.0 ms instead of 300 ms");
    window.click("Another network");
    window.type_into("Latency", "soon");
    window.assert_shows("expected a time");
    window.click_containing("3 | compute before");
    window.assert_shows("Zoom to selection");
}

#[test]
fn the_profile_sorts_filters_and_details_a_row() {
    let mut window = Window::showing(ring(4, 30));
    window.click("Profile");
    assert!(window.rows()[0].starts_with("MPI_Allreduce | 40 | 600 ms"), "{:?}", window.rows());
    window.click("Function");
    window.click("Function");
    assert!(window.rows()[0].starts_with("MPI_Wait"), "{:?}", window.rows());
    window.click("By call site");
    window.type_into("Filter", "HALO.c:7");
    assert_eq!(window.rows().len(), 1);
    window.click_containing("halo.c:7 |");
    window.assert_shows("MPI_Isend at halo.c:7");
}

#[test]
fn the_matrix_goes_by_bytes_count_and_host() {
    let mut window = Window::showing(ring(4, 30));
    window.click("Communication");
    window.assert_shows("Matrix up to 10 KiB");
    window.click("By host");
    window.assert_shows("Matrix up to 10 KiB");
    window.click("Messages");
    window.harness.get_by_label("Matrix up to 10");
}

#[test]
fn the_matrix_adds_collectives_and_names_transports() {
    use ptrace_analyzer::model::{Endpoint, Fabric, Lane, Rank, Route, Transfer};
    let mut trace = ring(4, 30);
    let lanes = vec![Lane { transport: "tcp".into(), device: "lo".into(), roles: vec!["am".into()] }];
    let transfers = vec![Transfer::Message { least_bytes: 1024, most_bytes: 2047 }];
    trace.run.fabric = Fabric {
        ucx_version: Some("1.13.1".into()),
        routes: vec![Route { lanes, rendezvous_bytes: None }],
        endpoints: vec![Endpoint { to: Some(Rank(1)), transfers, ..Endpoint::default() }],
        ..Fabric::default()
    };
    let mut window = Window::showing(trace);
    window.assert_shows("Network transport within a host");
    window.click("Communication");
    window.click("Messages");
    window.click("With collectives");
    // Ten messages and ten allreduces; each of those brings 8 bytes from 4 ranks to 3.
    window.harness.get_by_label("Matrix up to 20");
    window.assert_shows("collectives imply, 960 B in all");
    window.click("Transport");
    window.assert_shows("UCX 1.13.1 chose tcp/lo (network within a host) for 1 sender-receiver pair");
}

#[test]
fn tables_and_matrix_follow_a_dragged_range() {
    let mut window = Window::showing(ring(4, 30));
    window.press(Key::Num2);
    for (x, pressed) in [(300.0, true), (640.0, false)] {
        let pos = pos2(x, 250.0);
        window.harness.hover_at(pos - egui::vec2(20.0, 0.0));
        window.harness.hover_at(pos);
        window.harness.event(egui::Event::PointerButton {
            pos,
            button: PointerButton::Secondary,
            pressed,
            modifiers: Default::default(),
        });
        window.settle();
    }
    let range = window.harness.state().run.as_ref().unwrap().timeline.selected_range().unwrap();
    // Each step's message is sent at a multiple of 30 ms.
    let steps = (range.end.seconds() / 0.03).floor() - (range.start.seconds() / 0.03).floor();
    assert!((2.0..5.0).contains(&steps), "{range:?}");
    window.click("Communication");
    window.assert_shows(&format!("Matrix up to {steps} KiB"));
    window.click("Profile");
    window.assert_shows(&format!("MPI_Isend | {} |", 4.0 * steps));
    window.click("Show the whole run");
    window.assert_shows("MPI_Isend | 40 |");
}

#[test]
fn ten_thousand_ranks_lay_out_only_the_rows_in_sight() {
    let trace = TraceBuilder::with_ranks(10_000)
        .each_rank(|rank, script| script.isend(rank ^ 1).recv(rank ^ 1).wait());
    let mut window = Window::showing(trace.build());
    window.assert_shows("10,000 rows");
    assert!(window.rows().len() < 20);
    window.click("Communication");
    window.assert_shows("Matrix up to 800 B");
    window.click_containing("Matrix up to");
    window.assert_shows("Zoom out");
}

#[test]
fn two_runs_are_compared_either_way() {
    let mut window = Window::showing(ring(4, 30));
    window.click("Compare");
    window.assert_shows("Choose the other run");
    window.load(Purpose::Compare, ring(4, 10));
    window.assert_shows("Faster by 200 ms");
    window.assert_shows("Synchronization | 150 ms | 0 s | -150 ms");
    window.click("Swap");
    window.assert_shows("Slower by 200 ms");
}

#[test]
fn a_point_of_a_study_opens_its_run() {
    let mut window = Window::new();
    window.click("Open study");
    let chart = window
        .harness
        .get_all_by_label_contains("against")
        .find(|node| node.rect().height() > 100.0)
        .unwrap()
        .rect();
    // The baseline is the leftmost point of the speedup chart, at a height that depends on the axis.
    for step in 0..chart.height() as u16 / 12 {
        if window.harness.state().run.is_none() {
            let pos = chart.left_bottom() + egui::vec2(chart.width() * 0.03, -12.0 * f32::from(step));
            window.harness.hover_at(pos);
            window.harness.drag_at(pos);
            window.harness.drop_at(pos);
            window.settle();
        }
    }
    window.assert_shows("Findings");
    window.click("Scaling");
    window.assert_shows("Speedup");
}

#[test]
fn waiting_in_collectives_is_not_shown_as_none_in_the_matrix() {
    let trace = TraceBuilder::with_ranks(2)
        .each_rank(|rank, script| script.compute(ms(rank.into())).bytes(8).allreduce());
    let mut window = Window::showing(trace.build());
    window.click("Communication");
    assert_eq!(window.times_painted("8 B"), 3, "two cells and the scale");
    window.click("Waiting");
    assert_eq!(window.times_painted("0 s"), 1, "the scale alone");
}
