//! The timeline as a picture: a lane for each kind of thing that happened.
//!
//! An incident is weeks of nothing and then a busy second. So the axis spaces evenly the milestones, which are the
//! first and last instants of each lane, and keeps to scale only between one milestone and the next.

use jiff::Timestamp;

use crate::layout::{Colour, MUTED, Mark, PALE, RULE, Style, WIDTH};

const LEFT: f32 = 150.0;
const LANE: f32 = 17.0;
/// Room for half of a date at each end of the axis.
const INSET: f32 = 26.0;
const MOST_TICKS: usize = 5;

pub struct Lane {
    pub name: String,
    pub colour: Colour,
    /// From when and until when.
    pub spans: Vec<(Timestamp, Timestamp)>,
}

/// The picture's height and its marks. `label` gives an instant's date and its time of day.
pub fn draw(lanes: &[Lane], label: impl Fn(Timestamp) -> [String; 2]) -> (f32, Vec<Mark>) {
    let ends = |lane: &Lane| {
        [lane.spans.iter().map(|span| span.0).min(), lane.spans.iter().map(|span| span.1).max()]
    };
    let mut milestones: Vec<_> = lanes.iter().flat_map(ends).flatten().collect();
    milestones.sort_unstable();
    milestones.dedup();
    let steps = milestones.len().saturating_sub(1);
    let x = |time| LEFT + INSET + share(&milestones, time) * (WIDTH - LEFT - 2.0 * INSET);
    let axis = LANE * lanes.len() as f32;

    let shaded = (0..lanes.len()).step_by(2);
    let mut marks: Vec<_> =
        shaded.map(|row| Mark::block(0.0, LANE * row as f32, WIDTH, LANE, PALE)).collect();
    marks.push(Mark::block(0.0, axis, WIDTH, 0.6, MUTED));
    let ticks = steps.min(MOST_TICKS - 1);
    for &instant in (0..=ticks).filter_map(|tick| milestones.get(tick * steps / ticks.max(1))) {
        let [date, time] = label(instant);
        marks.push(Mark::block(x(instant) - 0.25, 0.0, 0.5, axis + 4.0, RULE));
        marks.push(Mark::words(x(instant), axis + 13.0, 0.5, &date, Style::MUTED, 7.0));
        marks.push(Mark::words(x(instant), axis + 22.0, 0.5, &time, Style::PLAIN, 7.0));
    }
    for (row, lane) in lanes.iter().enumerate() {
        let top = LANE * row as f32;
        let thickness = (60.0 / lane.spans.len() as f32).clamp(1.5, 7.0);
        marks.push(Mark::words(6.0, top + 11.5, 0.0, &lane.name, Style::PLAIN, 8.0));
        for (from, until) in lane.spans.iter().map(|span| (x(span.0), x(span.1))) {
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

/// How far along the axis a time lies, from 0 to 1.
fn share(milestones: &[Timestamp], time: Timestamp) -> f32 {
    let mut stretches = milestones.windows(2).enumerate();
    stretches.find(|(_, ends)| time <= ends[1]).map_or(0.5, |(index, ends)| {
        let part = time.duration_since(ends[0]).div_duration_f32(ends[1].duration_since(ends[0]));
        (index as f32 + part) / (milestones.len() - 1) as f32
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_and_a_millisecond_get_the_same_room() {
        let at = |milliseconds| Timestamp::from_millisecond(milliseconds).unwrap();
        let month = 2_592_000_000;
        let milestones = [0, month, month + 1].map(at);
        let shares = [0, month / 2, month, month + 1].map(|time| share(&milestones, at(time)));
        assert_eq!(shares, [0.0, 0.25, 0.5, 1.0]);
        assert_eq!(share(&milestones[..1], at(0)), 0.5);
    }
}
