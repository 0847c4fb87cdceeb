use ptrace_analyzer::model::{HostId, ThreadId};

use super::*;
use crate::timeline::viewport::Interval;

#[test]
fn the_wheel_zooms_around_the_pointer_dragging_moves_and_back_undoes_each() {
    let mut user = User::viewing(&pipeline());
    let at = user.at(1, ms(40));
    user.wheel(at, 70.0, Modifiers::NONE);
    assert_near(user.view().visible_span(), ms(20), ms(70));

    let (from, to) = (user.at(1, ms(50)), user.at(1, ms(40)));
    user.harness.run_steps(60);
    user.drag(from, to, Modifiers::NONE);
    assert_near(user.view().visible_span(), ms(30), ms(80));

    user.click("Back");
    assert_near(user.view().visible_span(), ms(20), ms(70));
    user.press(Key::Backspace);
    assert_near(user.view().visible_span(), ms(0), ms(100));
}

#[test]
fn wasd_zoom_and_move_and_home_shows_the_whole_run() {
    let mut user = User::viewing(&pipeline());
    let mut after_holding = |key| {
        user.harness.key_down(key);
        user.harness.run_steps(if key == Key::W { 30 } else { 5 });
        user.harness.key_up(key);
        user.settle();
        user.view().visible_span()
    };
    let [zoomed, right, left, wider, whole] =
        [Key::W, Key::D, Key::A, Key::S, Key::Home].map(&mut after_holding);
    assert!(zoomed.length() < ms(30) && right.start > zoomed.start && wider.length() > left.length());
    assert_near(left, zoomed.start, zoomed.end);
    assert_near(whole, ms(0), ms(100));
}

#[test]
fn a_range_is_dragged_out_on_the_ruler_or_with_shift_and_can_be_zoomed_to() {
    let mut user = User::viewing(&pipeline());
    let y = user.area("Time axis").center().y;
    let (from, to) = (user.at(0, ms(70)), user.at(0, ms(30)));
    user.drag(pos2(from.x, y), pos2(to.x, y), Modifiers::NONE);
    assert_near(user.view().selected_range().unwrap(), ms(30), ms(70));
    user.press(Key::Escape);
    assert_eq!(user.view().selected_range(), None);

    user.drag(to, from, Modifiers::SHIFT);
    user.click("Zoom to selection");
    assert_near(user.view().visible_span(), ms(30), ms(70));
}

#[test]
fn a_click_on_the_minimap_goes_there() {
    let mut user = User::viewing(&pipeline());
    user.view().show(Span::new(ms(10), ms(20)), &[]);
    user.settle();
    let middle = user.area("Minimap").center();
    user.drag(middle, middle, Modifiers::NONE);
    assert_near(user.view().visible_span(), us(42_500), us(57_500));
}

#[test]
fn ranks_are_grouped_by_host_and_threads_unfold_under_their_rank() {
    let mut trace =
        TraceBuilder::with_ranks(4).ranks_per_host(2).each_rank(|_, r| r.compute(ms(1)).barrier()).build();
    for (rank, info) in (0..).zip(&mut trace.run.ranks) {
        info.host = Some(HostId(rank % 2));
    }
    trace.calls[2].calls.iter_mut().find(|call| call.op_count > 0).unwrap().thread = ThreadId(1);
    let mut user = User::viewing(&trace);
    let ranks = |view: &mut TimelineView| -> Vec<u32> {
        view.rows.lanes.iter().map(|&lane| view.analyzed.timeline.lane(lane).rank.0).collect()
    };
    assert_eq!(ranks(user.view()), [0, 2, 1, 3]);
    assert!(user.reads("n0") && user.reads("n1") && !user.reads("thread 1"));
    user.click("Lanes of rank 2");
    assert_eq!(ranks(user.view()), [0, 2, 2, 1, 3]);
    assert!(user.reads("thread 1"));
}

#[test]
fn among_a_thousand_ranks_the_straggler_can_be_found_and_shown() {
    let work = |rank| if rank == 777 { ms(10) } else { ms(1) };
    let trace = TraceBuilder::with_ranks(1000).each_rank(|rank, r| r.compute(work(rank)).barrier()).build();
    let mut user = User::viewing(&trace);
    user.click("straggler");
    user.click_at(777, ms(5));
    assert_eq!(user.selected(), Some((777, Span::new(ms(0), ms(10)))));
    assert!(!user.reads("Rank 777"));

    user.view().show(Span::new(ms(1), ms(10)), &[Rank(770), Rank(777)]);
    user.settle();
    assert!(user.reads("Rank 777") && user.sees("Rank 770 waited 9.00 ms for rank 777"));
    let (rows, names) = (user.view().viewport.rows, user.area("Lanes").left_center() - vec2(30.0, 0.0));
    user.wheel(names, -100.0, Modifiers::NONE);
    assert!(user.view().viewport.rows.start > rows.start);
    user.wheel(names, -100.0, Modifiers::COMMAND);
    assert!(user.view().viewport.rows.length > rows.length);
}

#[test]
fn linked_views_share_the_longer_runs_axis_and_follow_each_other() {
    let shorter = TraceBuilder::with_ranks(2).each_rank(|_, r| r.compute(ms(40))).build();
    let mut user = User::comparing(&[&shorter, &pipeline()]);
    assert_near(user.view().visible_span(), ms(0), ms(100));
    let at = user.at(0, ms(20));
    user.wheel(at, 70.0, Modifiers::NONE);
    assert_near(user.harness.state()[1].visible_span(), ms(10), ms(60));
    user.harness.state_mut()[1].show(Span::new(ms(60), ms(80)), &[]);
    user.settle();
    assert_near(user.view().visible_span(), ms(55), ms(85));
}

#[test]
fn an_idle_view_asks_for_no_repaint() {
    let mut user = User::viewing(&pipeline());
    user.click_at(1, ms(30));
    user.harness.run_steps(30);
    assert_eq!(user.harness.run(), 1);
}

#[test]
fn a_run_without_length_and_a_window_without_room_are_drawn() {
    let mut user = User::viewing(&TraceBuilder::with_ranks(2).build().without_rank(1));
    assert!(user.reads("no record of this rank"));
    user.harness.set_size(vec2(60.0, 40.0));
    user.settle();
}

#[test]
fn of_ten_thousand_marks_only_one_a_point_is_painted_and_a_lone_one_is_kept() {
    let (rect, rows) =
        (Rect::from_min_size(Pos2::ZERO, vec2(900.0, 500.0)), Interval { start: 0.0, length: 1e4 });
    let whole = Projection { rect, span: Span::new(ms(0), ms(1)), rows };
    let painted =
        |view: Projection, marks: &[usize]| view.thinned(marks, |&row| row).copied().collect::<Vec<_>>();
    let all: Vec<usize> = (0..10_000).collect();
    assert!((450..=500).contains(&painted(whole, &all).len()));
    assert_eq!(painted(whole, &[7, 7777]), [7, 7777]);
    assert_eq!(
        painted(Projection { rows: Interval { start: 40.5, length: 2.0 }, ..whole }, &all),
        [40, 41, 42]
    );
}
