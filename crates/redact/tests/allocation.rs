//! Clean text is returned borrowed, with no allocation.

use std::borrow::Cow;

use sigilo_redact::Redactor;

#[test]
fn clean_text_allocates_nothing_on_a_warm_thread() {
    let redactor = Redactor::default();
    let line = |n: u32| {
        format!(
            r#"{{"ts":"2027-01-02T10:15:{n}Z","name":"get_weather","value":{n},"uri":"/a%20b?q={n}","note":"Connection Reset"}}"#
        )
    };
    let (warm_up, texts) = (
        line(10).repeat(9),
        [
            line(11),
            line(12).repeat(8),
            format!("{}\n{}\n", line(13), line(14)),
            "started\nready\n".into(),
        ],
    );
    redactor.redact(&warm_up);
    redactor.redact("ok");
    let counted = allocation_counter::measure(|| {
        texts.iter().for_each(|text| assert!(matches!(redactor.redact(text), Cow::Borrowed(_))))
    });
    assert_eq!(counted.count_total, 0);
}
