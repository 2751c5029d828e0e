use sigilo_redact::{Identifier, TokenKey};

use super::*;

const TODAY: Date = jiff::civil::date(2027, 1, 2);

/// Records such as `CPF1 EMAIL2`; a `?` marks an identifier that is not confirmed, and a `~` one that may be chance.
fn tally(records: &[&'static str]) -> Tally {
    let identifier = |word: &'static str| {
        let value = word.trim_end_matches(['?', '~']);
        let kind = value.trim_end_matches(char::is_numeric);
        let token = TokenKey::from([7; 32]).token(kind, value.as_bytes());
        Identifier { kind, token, confirmed: value == word, may_be_chance: word.ends_with('~') }
    };
    let mut tally = Tally::default();
    for record in records {
        let identifiers = record.split_whitespace().map(identifier).collect();
        tally.add(&Subject { identifiers, ..Subject::default() }, TODAY);
    }
    tally
}

fn bounds(records: &[&'static str]) -> (u64, u64) {
    let count = tally(records).headcount();
    (count.floor, count.upper)
}

#[test]
fn the_floor_is_the_larger_of_confirmed_cpfs_and_ssns() {
    assert_eq!(bounds(&["CPF1 SSN1", "CPF2 SSN2", "CPF1"]), (2, 2));
    assert_eq!(bounds(&["CPF1", "SSN1", "SSN2"]), (2, 3));
    assert_eq!(bounds(&["CPF1?", "CPF2?", "CPF2"]), (1, 2));
}

#[test]
fn records_that_share_an_identifier_are_one_person() {
    assert_eq!(bounds(&["CPF1 RG1", "RG1 SSN1", "SSN1"]), (1, 1));
    assert_eq!(bounds(&["CPF1 EMAIL1", "EMAIL1 PHONE1", "PHONE1", "EMAIL2"]), (1, 2));
}

#[test]
fn a_shared_contact_or_employer_does_not_merge_people() {
    assert_eq!(bounds(&["CPF1 EMAIL1", "CPF2 EMAIL1", "SSN1 EMAIL1"]), (2, 3));
    assert_eq!(bounds(&["EMAIL1 PHONE1", "EMAIL2 PHONE1"]), (0, 2));
    assert_eq!(bounds(&["CNPJ1 EMAIL1", "CNPJ1 PHONE1", "CNPJ2"]), (0, 2));
}

#[test]
fn a_repeated_record_keeps_the_categories_of_all_its_repeats() {
    let mut tally = tally(&["CPF1"]);
    let subject = tally.records().next().unwrap();
    for category in Category::ALL.into_iter().rev() {
        tally.add_record(&SubjectRecord { categories: vec![category], ..subject.clone() });
    }
    let whole = SubjectRecord { categories: Category::ALL.into(), ..subject };
    assert!(whole.categories.is_sorted());
    assert_eq!(tally.records().collect::<Vec<_>>(), [whole]);
}

#[test]
fn merged_parts_count_as_the_whole_does() {
    let records = ["CPF1 RG1", "", "EMAIL1", "RG1 SSN1", "CPF2? EMAIL1", "CPF2", ""];
    let whole = tally(&records).headcount();
    assert_eq!((whole.floor, whole.upper, whole.unidentified_records), (2, 2, 2));
    for cut in 0..records.len() {
        let mut merged = tally(&records[cut..]);
        merged.shrink();
        merged.merge(tally(&records[..cut]));
        assert_eq!(merged.headcount(), whole);
        assert_eq!(merged.records().count(), 5);
    }
}

#[test]
fn what_may_be_chance_counts_nobody_until_it_is_seen_firmly() {
    assert_eq!(bounds(&["CPF1~", "CPF2~ CPF3", "DOCUMENT1~"]), (1, 1));
    assert_eq!(bounds(&["CPF1~ EMAIL1", "CPF2~ EMAIL1"]), (0, 1));
    assert_eq!(bounds(&["CPF1~ EMAIL1", "CPF1"]), (1, 1));
    let mut tally = tally(&["CPF1~", "CPF2~", "CPF2", "DOCUMENT1~", "CNPJ1~"]);
    assert_eq!(tally.headcount().doubtful_identifiers, 2);
    tally.stop_doubting("CPF");
    let count = tally.headcount();
    assert_eq!((count.floor, count.upper, count.doubtful_identifiers), (1, 2, 1));
}

#[test]
fn stored_records_count_as_the_tally_that_they_came_from() {
    let found = tally(&["CPF1 RG1?", "EMAIL1?", "CPF2~ EMAIL1?", "RG1? SSN1", "BADGE1? TICKET1?"]);
    let mut halves = [Tally::default(), Tally::default()];
    for (number, record) in found.records().enumerate() {
        halves[number % 2].add_record(&record);
    }
    assert_eq!(People::of(&[&halves[0], &halves[1]]), People::of(&[&found]));
    assert_eq!(People::of(&[&found]).upper, 3);
    assert!(found.records().any(|record| record.others.iter().any(|it| it.kind == "TICKET")));
}
