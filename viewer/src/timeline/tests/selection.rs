use ptrace_analyzer::model::SourceLine;

use super::*;

#[test]
fn a_selected_receive_shows_its_arguments_and_leads_to_its_send() {
    let mut user = User::viewing(&pipeline());
    user.click_at(1, ms(30));
    assert!(user.sees("Receives 4 KiB from rank 0, tag 7") && user.sees("50.0 ms for rank 0 (late sender)"));
    user.harness.get_all_by_label("MPI_Send at slow.c:8").next().unwrap().click();
    user.settle();
    assert_eq!(user.selected(), Some((0, Span::new(ms(60), ms(65)))));
    assert!(user.sees("Sends 4 KiB to rank 1, tag 7") && user.sees("MPI_Recv at relay.c:2"));
    user.click("Close the selection");
    assert_eq!(user.selected(), None);
}

#[test]
fn who_was_i_waiting_for_leads_to_the_planted_delay() {
    let mut user = User::viewing(&pipeline());
    user.click_at(2, ms(30));
    assert!(user.sees("Who was I waiting for?") && user.sees("Rank 1 waited 50.0 ms for rank 0"));
    assert!(user.sees("The root: rank 0 computed for 60.0 ms"));
    user.click("MPI_Send at slow.c:8");
    assert_eq!(user.selected(), Some((0, Span::new(ms(0), ms(60)))));
    assert!(user.sees("Compute before MPI_Send"));
}

#[test]
fn the_source_around_a_call_is_shown_if_it_is_a_plain_file() {
    let mut trace = pipeline();
    let site = trace.sites("slow.c:8")[0].index();
    trace.run.sites[site].source =
        Some(SourceLine { file: concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml").into(), line: 2 });
    let site = trace.sites("relay.c:2")[0].index();
    trace.run.sites[site].source = Some(SourceLine { file: "/dev/zero".into(), line: 2 });
    let mut user = User::viewing(&trace);
    user.click_at(0, ms(62));
    assert!(user.sees("1  [package]") && user.sees("2  name = \"ptrace-view\""));
    user.click_at(1, ms(30));
    assert!(user.sees("This line cannot be read here: /dev/zero"));
}

#[test]
fn a_click_on_compute_does_not_pick_a_call_too_short_to_see() {
    let trace =
        TraceBuilder::with_ranks(1).rank(0, |r| r.compute(ms(50)).taking(us(1)).barrier().compute(ms(50)));
    let mut user = User::viewing(&trace.build());
    user.click_at(0, ms(50));
    assert!(user.sees("Compute before"));
}

#[test]
fn hovering_names_the_call_under_the_pointer() {
    let mut user = User::viewing(&pipeline());
    let at = user.at(2, ms(40));
    user.harness.hover_at(at);
    user.settle();
    user.harness.run_steps(30);
    assert!(user.sees("sink.c:5") && user.sees("for rank 1 (late sender)"));
}

#[test]
fn a_search_goes_through_its_matches_and_around() {
    let mut user = User::viewing(&pipeline());
    user.press(Key::Slash);
    user.harness.event(Event::Text("recv".into()));
    let mut rows = Vec::new();
    for _ in 0..3 {
        user.press(Key::Enter);
        rows.push(user.selected().unwrap().0);
    }
    user.click("Previous");
    rows.push(user.selected().unwrap().0);
    assert_eq!(rows, [1, 2, 1, 2]);
    assert!(user.sees("2 calls"));

    user.view().find("no such thing");
    user.settle();
    assert!(user.sees("no match"));
}

#[test]
fn a_killed_rank_ends_visibly_in_its_last_call() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.compute(ms(5)).recv(1))
        .rank(1, |r| r.compute(ms(20)).killed())
        .build();
    let mut user = User::viewing(&trace);
    assert!(user.reads("ended in MPI_Recv") && user.reads("ended outside MPI"));
    user.click_at(0, ms(10));
    assert!(user.sees("The record ends inside this call.") && user.sees("Posts a receive from rank 1"));
}

#[test]
fn a_selected_collective_shows_who_came_last_and_who_gave_what() {
    let trace = TraceBuilder::with_ranks(3)
        .each_rank(|rank, r| {
            r.compute(ms([10, 70, 30][rank as usize])).bytes(1024 << rank).taking(ms(5)).gather(0)
        })
        .build();
    let mut user = User::viewing(&trace);
    user.click_at(0, ms(40));
    assert!(user.sees("Rank 1 came last, 60.0 ms after rank 0.") && user.sees("Matrix up to 4 KiB"));
    user.click("Rank 1");
    assert_eq!(user.selected(), Some((1, Span::new(ms(70), ms(75)))));
}
