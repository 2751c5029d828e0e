//! The company's employees. All invented.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

pub const IDS: RangeInclusive<u32> = 1001..=6000;

const GIVEN_NAMES: [&str; 5] = ["Helena", "Rafael", "Beatriz", "Thiago", "Camila"];
const SURNAMES: [&str; 7] = ["Moreira", "Nogueira", "Barros", "Farias", "Rezende", "Pires", "Lima"];

pub fn employee(id: u32) -> Value {
    if id == 1002 {
        return json!({
            "name": "Marina Albuquerque Teles",
            "cpf": "529.982.247-25",
            "ssn": "536-90-4399",
            "birth_date": "1987-04-17",
            "address": "Rua das Acácias, 418, Campinas",
        });
    }
    let pick = |names: &[&'static str]| names[id as usize % names.len()];
    json!({
        "name": format!("{} {}", pick(&GIVEN_NAMES), pick(&SURNAMES)),
        "cpf": cpf(300_000_000 + id * 7919),
        "birth_date": format!("{}-{:02}-{:02}", 1958 + id % 47, 1 + id % 12, 1 + id % 28),
    })
}

/// Nine digits and their two check digits.
fn cpf(number: u32) -> String {
    let mut cpf = number.to_string();
    for _ in 0..2 {
        let digits = cpf.bytes().rev().map(|digit| u32::from(digit - b'0'));
        let sum: u32 = digits.zip(2..).map(|(digit, weight)| digit * weight).sum();
        cpf += &(sum * 10 % 11 % 10).to_string();
    }
    format!("{}.{}.{}-{}", &cpf[..3], &cpf[3..6], &cpf[6..9], &cpf[9..])
}
