use egui::Color32;
use ptrace_analyzer::present::palette;

use super::*;
use crate::theme::shade;
use crate::timeline::picture::Request;
use crate::timeline::viewport::Interval;

const STEPS: usize = 6000;

/// How long rank 0 computes before each barrier; rank 1 takes 1 µs, and the barrier itself 300 ns.
fn work(step: usize) -> i64 {
    1000 + (step as i64 * 7919) % 2000 + if step % 1000 == 500 { 400_000 } else { 0 }
}

/// Rank 1's color between two moments, from the script alone.
fn brute_force(from: f64, to: f64) -> [f64; 3] {
    let (mut clock, mut mixed) = (0.0, [0.0; 3]);
    for step in 0..STEPS {
        let parts = [
            (1000, palette::COMPUTE),
            (work(step) - 1000, palette::SYNCHRONIZATION),
            (300, palette::COMMUNICATION),
        ];
        for (length, color) in parts {
            let share = (to.min(clock + length as f64) - from.max(clock)) / (to - from);
            if share > 0.0 {
                mixed
                    .iter_mut()
                    .zip(color.dark)
                    .for_each(|(mixed, channel)| *mixed += share * f64::from(channel));
            }
            clock += length as f64;
        }
    }
    mixed
}

#[test]
fn each_column_of_pixels_holds_the_shares_that_brute_force_finds_at_every_zoom() {
    let trace = TraceBuilder::with_ranks(2)
        .network(Nanos(300), 1e18)
        .each_rank(|rank, r| {
            r.repeat(STEPS, |step, r| r.compute(Nanos(if rank == 0 { work(step) } else { 1000 })).barrier())
        })
        .build();
    let mut user = User::viewing(&trace);
    let view = user.view();
    let (whole, timeline) = (view.request.clone().unwrap(), &view.analyzed.timeline);
    for zoom in 0..17 {
        let length = whole.span.length().0 >> zoom;
        let start = (whole.span.length().0 - length) * 5 / 12;
        // Stacked in a tall row, mixed in a low one, and with whole blocks in a pixel.
        for (size @ [width, height], gap) in [([24, 16], 1), ([24, 3], 0), ([2, 16], 1)] {
            let (span, visible) =
                (Span::new(Nanos(start), Nanos(start + length)), Interval { start: 1.0, length: 1.0 });
            let (image, _) =
                Request { span, visible, size, ..whole.clone() }.render(timeline, &|| false).unwrap();
            let edge = |x: usize| start as f64 + length as f64 * x as f64 / width as f64;
            for x in 0..width {
                for (channel, expected) in brute_force(edge(x), edge(x + 1)).into_iter().enumerate() {
                    let found = (gap..height - gap).map(|y| f64::from(image[(x, y)][channel])).sum::<f64>()
                        / (height - 2 * gap) as f64;
                    assert!(
                        (found - expected).abs() <= 0.6,
                        "zoom {zoom}, {size:?}, x {x}: {found} for {expected}"
                    );
                }
            }
        }
    }
}

fn color_at(user: &mut User, row: usize, time: Nanos) -> Color32 {
    let at = user.at(row, time) - user.area("Lanes").min;
    let view = user.view();
    let (image, _) = view.request.as_ref().unwrap().render(&view.analyzed.timeline, &|| false).unwrap();
    image[(at.x as usize, at.y as usize)]
}

#[test]
fn waiting_is_told_apart_from_transfer_by_part_and_by_function() {
    let trace = TraceBuilder::with_ranks(2)
        .network(ms(10), 1e9)
        .rank(0, |r| r.compute(ms(30)).send(1))
        .rank(1, |r| r.compute(ms(10)).recv(0))
        .build();
    let mut user = User::viewing(&trace);
    let colors = |user: &mut User| [5, 20, 35].map(|time| color_at(user, 1, ms(time)));
    let parts = [palette::COMPUTE, palette::SYNCHRONIZATION, palette::COMMUNICATION];
    assert_eq!(colors(&mut user), parts.map(|part| shade(part, true)));
    assert!(user.reads("MPI_Recv"));

    user.click("By function");
    let [compute, waiting, transfer] = colors(&mut user);
    assert!(transfer == shade(palette::series(0), true) && waiting != transfer && waiting != compute);
    assert!(user.sees("Recv"));
}

#[test]
fn the_critical_path_and_the_ranks_computing_follow_the_planted_delay() {
    let mut user = User::viewing(&pipeline());
    user.click("Critical path");
    let view = user.view();
    let path: Vec<_> =
        view.picture.as_ref().unwrap().path.iter().map(|step| (step.rank, step.span)).collect();
    assert_eq!(path, [(Rank(0), Span::new(ms(0), ms(100)))]);
    let computing = &view.tracks.as_ref().unwrap().computing;
    assert_eq!(
        [5, 15, 40].map(|percent| computing[computing.len() * percent / 100].round()),
        [3.0, 2.0, 1.0]
    );
}

#[test]
fn too_many_arrows_are_thinned_and_counted() {
    let trace = TraceBuilder::with_ranks(2)
        .rank(0, |r| r.repeat(2500, |_, r| r.compute(us(10)).send(1)))
        .rank(1, |r| r.repeat(2500, |_, r| r.recv(0)))
        .build();
    let mut user = User::viewing(&trace);
    assert!(user.sees(" of 2,500 messages shown"));
    user.view().show(Span::new(ms(1), us(1100)), &[]);
    user.settle();
    assert!(!user.sees("messages shown") && user.view().picture.as_ref().unwrap().links.messages.len() >= 14);
}
