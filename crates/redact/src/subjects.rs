//! Groups findings into data subjects: a person with a CPF and an SSN in one record counts once.

use crate::{BirthDate, Category, Finding, Token, TokenKey};

/// Labels of values that single a person out. A name or an address does not.
const IDENTIFYING: [&str; 14] = [
    "CPF", "SSN", "ITIN", "RG", "CNH", "PIS", "CNS", "VOTER_ID", "PASSPORT", "DOCUMENT", "CNPJ",
    "EMAIL", "PHONE", "PIX_KEY",
];
/// Of the first ones above a person has only one, so a second means another person.
const UNIQUE: usize = 8;
/// A record with more findings than this is a list that nothing divides.
const MAX_FINDINGS: usize = 256;

/// What one record holds about one person.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Subject {
    /// Sorted, without repeats. It may be empty, as for a name with an address.
    pub identifiers: Vec<Identifier>,
    /// Sorted, without repeats. A system's credential in the same record adds none.
    pub categories: Vec<Category>,
    /// The first birth date in the record that could be read, if any.
    pub birth_date: Option<BirthDate>,
    /// A field such as a name or a diagnosis shows that the record is about a person.
    pub is_described: bool,
}

/// A value that singles a person out, such as a CPF or an e-mail address, held as its token.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Identifier {
    /// The label of its mask, such as `CPF`.
    pub kind: &'static str,
    /// Stands for the value, under the key given to [`Subjects::new`].
    pub token: Token,
    /// See [`Finding::is_confirmed`].
    pub confirmed: bool,
    /// See [`Finding::may_be_chance`].
    pub may_be_chance: bool,
}

/// Takes the findings of one text in order, and gives a [`Subject`] whenever a record ends.
#[derive(Clone, Debug)]
pub struct Subjects {
    key: TokenKey,
    open: Vec<Member>,
    depth: i32,
}

#[derive(Clone, Debug, PartialEq)]
struct Member {
    /// `None` for a system's credential.
    category: Option<Category>,
    describes_person: bool,
    identifier: Option<Identifier>,
    birth_date: Option<BirthDate>,
    depth: i32,
    /// The shallowest depth between the finding before and this one.
    dip: i32,
}

impl Subjects {
    /// Starts with no open record. Identifiers get their tokens under `key`.
    pub fn new(key: TokenKey) -> Self {
        Self { key, open: Vec::new(), depth: 0 }
    }

    /// Returns the subject that ended before this finding, if one did.
    pub fn add(&mut self, finding: &Finding<'_>) -> Option<Subject> {
        let gap = finding.gap.unwrap_or_default();
        let kind = IDENTIFYING.into_iter().find(|&kind| kind == finding.rule.label());
        let category = finding.rule.category();
        let member = Member {
            category: (!finding.rule.finds_service_secrets()).then_some(category),
            describes_person: kind.is_none()
                && finding.is_under_key()
                && matches!(category, Category::Identification | Category::Sensitive),
            identifier: kind.and_then(|kind| {
                Some(Identifier {
                    kind,
                    token: finding.token(&self.key)?,
                    confirmed: finding.is_confirmed(),
                    may_be_chance: finding.may_be_chance(),
                })
            }),
            birth_date: if finding.rule.label() == "BIRTH_DATE" {
                BirthDate::parse(finding.value)
            } else {
                None
            },
            depth: self.depth.saturating_add(gap.last),
            dip: self.depth.saturating_add(gap.lowest),
        };
        self.depth = if finding.gap.is_some() { member.depth } else { 0 };
        let ended = match finding.gap {
            Some(gap) if self.open.len() < MAX_FINDINGS => {
                let leaves_record = self.open.iter().all(|open| member.dip < open.depth);
                // `[{"cpf":…},{"ssn":…}]` may be one person's documents; records of several fields are people.
                let follows_fields =
                    !gap.passed_key_above() && gap.last > gap.lowest && self.open.len() > 1;
                let is_next_item = leaves_record && (follows_fields || finding.is_in_next_record);
                if is_next_item {
                    self.open.len()
                } else {
                    self.rival(&member).map_or(0, |rival| self.boundary(rival, &member))
                }
            }
            _ => self.open.len(),
        };
        let subject = self.close(ended);
        self.open.push(member);
        subject
    }

    /// Returns the last subject, and is then ready for another text.
    pub fn finish(&mut self) -> Option<Subject> {
        self.close(self.open.len())
    }

    /// With their depths counted from the last one's, since only the differences matter.
    fn open_members(&self) -> impl Iterator<Item = Member> {
        let relative = |depth: i32| depth.saturating_sub(self.depth);
        self.open.iter().enumerate().map(move |(index, member)| Member {
            depth: relative(member.depth),
            // Nothing is open before the first.
            dip: if index == 0 { 0 } else { relative(member.dip) },
            ..*member
        })
    }

    /// The open finding that cannot be of the same person as `member`.
    fn rival(&self, member: &Member) -> Option<usize> {
        let has_document =
            self.open.iter().filter_map(|open| open.identifier).any(Identifier::is_unique);
        self.open.iter().rposition(|open| match (open.identifier, member.identifier) {
            // Two e-mails beside a CPF are one person's; a list of nothing but e-mails is many people's.
            (Some(a), Some(b)) => a.differs_from(b) && (a.is_unique() || !has_document),
            _ => open.birth_date.zip(member.birth_date).is_some_and(|(a, b)| a != b),
        })
    }

    /// The two people part where the text between them is shallowest, and of equal places at the last.
    fn boundary(&self, rival: usize, member: &Member) -> usize {
        let dips =
            self.open.iter().chain([member]).map(|member| member.dip).enumerate().skip(rival + 1);
        dips.min_by_key(|&(index, dip)| (dip, !index)).map_or(self.open.len(), |(index, _)| index)
    }

    /// Makes a subject of the first `count` open findings, unless they are only secrets.
    fn close(&mut self, count: usize) -> Option<Subject> {
        let mut subject = Subject::default();
        for member in self.open.drain(..count) {
            subject.identifiers.extend(member.identifier);
            subject.categories.extend(member.category);
            subject.is_described |= member.describes_person;
            subject.birth_date = subject.birth_date.or(member.birth_date);
        }
        subject.tidy();
        subject
            .categories
            .iter()
            .any(|&category| category != Category::Authentication)
            .then_some(subject)
    }
}

/// Equal ones make the same of whatever findings follow, given one key.
impl PartialEq for Subjects {
    fn eq(&self, other: &Self) -> bool {
        self.open_members().eq(other.open_members())
    }
}

impl Subject {
    /// Whether `identifier` is too weak to count a person by. It is not if the record is plainly about somebody and
    /// has nothing better to tell them by.
    pub fn doubts(&self, identifier: &Identifier) -> bool {
        identifier.may_be_chance
            && (!self.is_described || self.identifiers.iter().any(|other| !other.may_be_chance))
    }

    /// Whether both may be one person: they have no different values of one kind.
    pub fn can_be(&self, other: &Self) -> bool {
        !self.identifiers.iter().any(|a| other.identifiers.iter().any(|b| a.differs_from(*b)))
    }

    /// Adds what another part of the record holds about the same person.
    pub fn absorb(&mut self, more: Self) {
        self.identifiers.extend(more.identifiers);
        self.categories.extend(more.categories);
        self.birth_date = self.birth_date.or(more.birth_date);
        self.is_described |= more.is_described;
        self.tidy();
    }

    /// Of a repeated identifier, the firmest sighting stays.
    fn tidy(&mut self) {
        self.identifiers
            .sort_unstable_by_key(|it| (it.kind, it.token, !it.confirmed, it.may_be_chance));
        self.identifiers.dedup_by_key(|it| (it.kind, it.token));
        self.categories.sort_unstable();
        self.categories.dedup();
    }
}

impl Identifier {
    /// An order number that passes for a CPF must not split the record of the person beside it.
    fn differs_from(self, other: Self) -> bool {
        self.kind == other.kind
            && self.token != other.token
            && self.may_be_chance == other.may_be_chance
    }

    fn is_unique(self) -> bool {
        IDENTIFYING[..UNIQUE].contains(&self.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Field, Redactor};

    fn grouped(text: &str) -> Vec<Subject> {
        let (mut grouping, mut found) = (Subjects::new(TokenKey::from([1; 32])), Vec::new());
        Redactor::default().redact_observed(Field::PLAIN, text, &mut |finding: &Finding<'_>| {
            found.extend(grouping.add(finding))
        });
        found.extend(grouping.finish());
        found
    }

    /// The kinds of each subject's identifiers, with `+` for a birth date.
    fn subjects(text: &str) -> Vec<String> {
        let describe = |subject: Subject| {
            let kinds = subject.identifiers.iter().map(|identifier| identifier.kind);
            kinds.chain(subject.birth_date.map(|_| "+")).collect::<Vec<_>>().join(" ")
        };
        grouped(text).into_iter().map(describe).collect()
    }

    #[test]
    fn nested_parts_of_one_record_are_one_subject() {
        let record = r#"{"docs":{"cpf":"529.982.247-25","ssn":"123-45-1029"},"contact":{"email":"a@example.com"},"dob":"1987-08-14"}"#;
        assert_eq!(subjects(record), ["CPF EMAIL SSN +"]);
        assert_eq!(
            subjects(r#"{"ids":[{"cpf":52998224725},{"ssn":"123-45-1029"}]} again 529.982.247-25"#),
            ["CPF SSN"]
        );
    }

    #[test]
    fn items_of_an_array_are_apart_however_they_are_printed() {
        let people = serde_json::json!({"rows": [
            {"birthDate": "2015-01-20", "cpf": "529.982.247-25", "email": "a@example.com"},
            {"cpf": "111.444.777-35", "ssn": "123-45-1029"},
            {"birthDate": "1950-01-20", "ssn": "123-45-1030"},
        ]});
        let expected = ["CPF EMAIL +", "CPF SSN", "SSN +"];
        assert_eq!(subjects(&people.to_string()), expected);
        assert_eq!(subjects(&format!("{people:#}")), expected);
        assert_eq!(
            subjects(&serde_json::json!({"body": people.to_string()}).to_string()),
            expected
        );
        let yaml = "rows:\n- dob: 2015-01-20\n  cpf: 52998224725\n  email: a@example.com\n- cpf: 11144477735\n  ssn: 123451029\n- dob: 1950-01-20\n  ssn: 123451030\n";
        assert_eq!(subjects(yaml), expected);
    }

    #[test]
    fn search_hits_are_apart_and_a_persons_documents_are_not() {
        use serde_json::json;
        let (cpf, ssn) = ("529.982.247-25", "123-45-1029");
        let (a, b) = (format!("a {cpf}"), format!("b {ssn}"));
        let (apart, together): (&[&str], &[&str]) = (&["CPF", "SSN"], &["CPF SSN"]);
        for (value, expected) in [
            (
                json!([{"_id": "1", "_source": {"message": a}}, {"_id": "2", "_source": {"message": b}}]),
                apart,
            ),
            (
                json!([{"_id": "1", "_source": {"cpf": cpf}}, {"_id": "2", "_source": {"ssn": ssn}}]),
                apart,
            ),
            (json!([{"message": a}, {"message": b}]), apart),
            (json!({"ids": [{"cpf": cpf}, {"ssn": ssn}]}), together),
            (
                json!({"identifier": [{"system": "urn:a", "value": cpf}, {"system": "urn:b", "value": ssn}]}),
                together,
            ),
        ] {
            assert_eq!(subjects(&value.to_string()), expected, "{value}");
            assert_eq!(subjects(&format!("{value:#}")), expected, "{value:#}");
        }
    }

    #[test]
    fn what_may_be_chance_is_doubted_unless_the_record_is_plainly_about_somebody() {
        let doubted = |text| -> Vec<_> {
            let [subject] = &grouped(text)[..] else { panic!("not one subject: {text}") };
            subject.identifiers.iter().filter(|it| subject.doubts(it)).map(|it| it.kind).collect()
        };
        assert_eq!(doubted("GET /pedidos/52998224725"), ["CPF"]);
        assert_eq!(doubted("documento=88123456"), ["DOCUMENT"]);
        assert_eq!(doubted("pedido 52998224725 nome_completo=Xkq cpf=111.444.777-35"), ["CPF"]);
        assert_eq!(doubted("pedido 52998224725 de Maria Aparecida da Silva"), ["CPF"]);
        assert_eq!(doubted(r#"{"prontuario":"88123456","nome_completo":"Xkq Wvz"}"#), [""; 0]);
        assert_eq!(doubted("cpf=52998224725"), [""; 0]);
    }

    #[test]
    fn only_a_persons_own_secret_is_their_authentication_data() {
        let has_it = |secret: &str| {
            let text = format!("cpf=529.982.247-25 {secret}");
            assert!(Redactor::default().redact(&text).contains("[SECRET]"), "{secret}");
            grouped(&text)[0].categories.contains(&Category::Authentication)
        };
        let random = "q7Zk2Lw9".repeat(5);
        for secret in [
            format!("ghp_{}", &random[..36]),
            format!("api_key={random}"),
            format!("Authorization: Bearer {random}"),
            format!("postgres://app:{random}@db/rh"),
            format!("-----BEGIN {0}-----\\n{random}\\n-----END {0}-----", "PRIVATE KEY"),
        ] {
            assert!(!has_it(&secret), "{secret}");
        }
        for secret in ["senha=tigre42", "pin=4821", "cvv=482"] {
            assert!(has_it(secret), "{secret}");
        }
    }

    #[test]
    fn lines_and_lists_are_apart_and_secrets_are_nobody() {
        assert_eq!(subjects("a 529.982.247-25\nb 123-45-1029\nsenha=tigre42\n"), ["CPF", "SSN"]);
        assert_eq!(subjects("falha para 529.982.247-25, 111.444.777-35"), ["CPF", "CPF"]);
        assert_eq!(subjects("to a@example.com, b@example.com"), ["EMAIL", "EMAIL"]);
    }
}
