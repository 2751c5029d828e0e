//! The timeline as a picture: a lane for each kind of thing that happened.
//!
//! An incident is weeks of nothing and then a busy second, so the axis spaces instants evenly, in their order.

use jiff::Timestamp;

use crate::layout::{Colour, MUTED, Mark, PALE, RULE, Style, WIDTH};

const LEFT: f32 = 150.0;
const LANE: f32 = 17.0;
/// Room for half of a date at each end of the axis.
const INSET: f32 = 26.0;
const MOST_TICKS: usize = 6;

pub struct Lane {
    pub name: String,
    pub colour: Colour,
    /// From when and until when.
    pub spans: Vec<(Timestamp, Timestamp)>,
}

/// The picture's height and its marks. `label` gives an instant's date and its time of day.
pub fn draw(lanes: &[Lane], label: impl Fn(Timestamp) -> [String; 2]) -> (f32, Vec<Mark>) {
    let mut instants: Vec<_> =
        lanes.iter().flat_map(|lane| &lane.spans).flat_map(|span| [span.0, span.1]).collect();
    instants.sort_unstable();
    instants.dedup();
    let steps = instants.len().saturating_sub(1);
    let x = |rank: usize| {
        let share = if steps == 0 { 0.5 } else { rank as f32 / steps as f32 };
        LEFT + INSET + share * (WIDTH - LEFT - 2.0 * INSET)
    };
    let place = |time: Timestamp| x(instants.partition_point(|instant| *instant < time));
    let axis = LANE * lanes.len() as f32;

    let shaded = (0..lanes.len()).step_by(2);
    let mut marks: Vec<_> =
        shaded.map(|row| Mark::block(0.0, LANE * row as f32, WIDTH, LANE, PALE)).collect();
    marks.push(Mark::block(0.0, axis, WIDTH, 0.6, MUTED));
    for (rank, instant) in
        instants.iter().enumerate().step_by(steps.div_ceil(MOST_TICKS - 1).max(1))
    {
        let [date, time] = label(*instant);
        marks.push(Mark::block(x(rank) - 0.25, 0.0, 0.5, axis + 4.0, RULE));
        marks.push(Mark::words(x(rank), axis + 13.0, 0.5, &date, Style::MUTED, 7.0));
        marks.push(Mark::words(x(rank), axis + 22.0, 0.5, &time, Style::PLAIN, 7.0));
    }
    let thickness = ((WIDTH - LEFT) / instants.len() as f32 / 2.0).clamp(1.5, 7.0);
    for (row, lane) in lanes.iter().enumerate() {
        let top = LANE * row as f32;
        marks.push(Mark::words(6.0, top + 11.5, 0.0, &lane.name, Style::PLAIN, 8.0));
        for (from, until) in lane.spans.iter().map(|span| (place(span.0), place(span.1))) {
            marks.push(Mark::block(
                from - thickness / 2.0,
                top + 5.0,
                until - from + thickness,
                7.0,
                lane.colour,
            ));
        }
    }
    (axis + 26.0, marks)
}
