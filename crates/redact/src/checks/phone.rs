use super::number;

pub(super) fn is_brazilian(values: &[u8]) -> bool {
    let national = match values {
        [5, 5, rest @ ..] if rest.len() >= 10 => rest,
        [0, rest @ ..] => rest,
        _ => values,
    };
    match national {
        [9, 6..=9, ..] if national.len() == 9 => true,
        [_, _, 9, ..] if national.len() == 11 => is_area_code(&national[..2]),
        // Mobile numbers had eight digits until 2016.
        [_, _, 2..=9, ..] if national.len() == 10 => is_area_code(&national[..2]),
        _ => false,
    }
}

pub(super) fn is_american(values: &[u8]) -> bool {
    let national =
        if values.len() == 11 { values.strip_prefix(&[1]).unwrap_or(values) } else { values };
    // Toll-free numbers belong to businesses.
    national.len() == 10
        && !matches!(number(&national[..3]), ..200 | 800 | 833 | 844 | 855 | 866 | 877 | 888)
}

fn is_area_code(digits: &[u8]) -> bool {
    matches!(number(digits), 11..=19 | 21 | 22 | 24 | 27 | 28 | 31..=35 | 37 | 38 | 41..=49 | 51 | 53..=55 | 61..=69 | 71 | 73..=75 | 77 | 79 | 81..=89 | 91..=99)
}
