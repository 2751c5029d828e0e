//! What the evidence shows, in words.

use crate::words;
use sigilo_core::event::Assumed;
use sigilo_redact::Category;

use super::Language;
use crate::assessment::{Count, CriterionKind, Method, Shortfall, Support};

/// [`Language::headcount`] of one of an assessment's counts.
pub fn count(language: Language, count: Option<&Count>) -> String {
    count.map_or_else(
        || language.unknown().to_owned(),
        |count| language.headcount(count.floor, count.upper, count.at_least.is_empty()),
    )
}

/// `pelo menos 2 crianças e 14 idosos`, among those whose birth date was seen.
pub fn ages(language: Language, count: Option<&Count>) -> String {
    let Some(ages) = count.and_then(|count| count.ages) else {
        return language.unknown().to_owned();
    };
    let bands = [
        (ages.children, ["criança", "crianças"], ["child", "children"]),
        (ages.adolescents, ["adolescente", "adolescentes"], ["adolescent", "adolescents"]),
        (ages.elderly, ["idoso", "idosos"], ["elderly person", "elderly people"]),
    ];
    let seen = bands.into_iter().filter(|&(people, ..)| people > 0);
    match language.list(
        seen.map(|(people, portuguese, english)| language.counted(people, portuguese, english)),
    ) {
        seen if seen.is_empty() => language
            .pick("nenhum entre as datas de nascimento vistas", "none among the birth dates seen")
            .into(),
        seen => format!("{} {seen}", language.pick("pelo menos", "at least")),
    }
}

/// The kinds of data of one category, commonest first.
pub fn kinds_in(language: Language, count: &Count, category: Category) -> Vec<String> {
    let found = count.subjects_findings().filter(|found| found.category == category);
    words::kinds_of_data(language, found.map(|found| &found.rule))
}

/// Each thing that was supplied in order to read the times of logs.
pub fn assumptions(language: Language, assumed: &Assumed) -> Vec<String> {
    let mut said = Vec::new();
    for zone in &assumed.time_zones {
        said.push(language.pick(
            format!("horas sem fuso estão em {zone}"),
            format!("times with no zone are in {zone}"),
        ));
    }
    if assumed.day_first {
        said.push(language.pick("03/04 é 3 de abril", "03/04 is 3 April").into());
    }
    if assumed.month_first {
        said.push(language.pick("03/04 é 4 de março", "03/04 is 4 March").into());
    }
    if assumed.year {
        let year = language.pick(
            "datas sem ano são dos doze meses até a última gravação do arquivo",
            "dates with no year are in the twelve months up to their file's last change",
        );
        said.push(year.into());
    }
    said
}

/// What is left out of both figures because it may be chance.
pub fn doubtful(language: Language, identifiers: u64) -> String {
    let values = language.counted(identifiers, ["valor", "valores"], ["value", "values"]);
    language.pick(
        format!("{values} sem rótulo claro, com forma de documento talvez por acaso"),
        format!("{values} with no clear label, shaped like a document perhaps by chance"),
    )
}

/// The *inciso* of art. 5, and its name.
pub fn criterion(language: Language, kind: CriterionKind) -> (&'static str, &'static str) {
    let (inciso, portuguese, english) = match kind {
        CriterionKind::Sensitive => ("I", "dados pessoais sensíveis", "sensitive personal data"),
        CriterionKind::ChildrenOrElderly => (
            "II",
            "dados de crianças, adolescentes ou idosos",
            "data of children, adolescents or the elderly",
        ),
        CriterionKind::Financial => ("III", "dados financeiros", "financial data"),
        CriterionKind::Authentication => {
            ("IV", "dados de autenticação em sistemas", "system authentication data")
        }
        CriterionKind::Secrecy => (
            "V",
            "dados sob sigilo legal, judicial ou profissional",
            "data under legal, judicial or professional secrecy",
        ),
        CriterionKind::LargeScale => ("VI", "dados em larga escala", "large-scale data"),
    };
    (inciso, language.pick(portuguese, english))
}

pub fn support(language: Language, support: Support) -> &'static str {
    match support {
        Support::Supported => language.pick("há evidência", "the evidence shows it"),
        Support::NotSeen => language.pick("não visto nos registros", "not seen in the records"),
        Support::Unknown => language.unknown(),
        Support::ForController => {
            language.pick("cabe ao controlador avaliar", "for the controller to judge")
        }
    }
}

/// Says of the data how it came to be counted.
pub fn method(language: Language, method: Method) -> &'static str {
    match method {
        Method::FoundInLogs => language.pick("dados legíveis nos arquivos examinados", "data in the clear in the scanned files"),
        Method::BeforeLastConnection => language.pick(
            "dados que passaram pelo servidor antes de sua última conexão com o destino",
            "data that passed through the server before its last connection to the destination",
        ),
        Method::ReturnedToAgent => language.pick(
            "dados que passaram pelos servidores do agente antes da última conexão dele com o destino",
            "data that passed through the agent's servers before its last connection to the destination",
        ),
        Method::SameMachine => language.pick(
            "dados que passaram pela máquina antes de uma conexão de origem não identificada",
            "data that passed through the machine before a connection of unknown origin",
        ),
        Method::InWindow => language.pick(
            "dados que passaram pelo servidor ou agente no período",
            "data that passed through the server or agent in the period",
        ),
        Method::MaskedBeforeWritten => language.pick("dados mascarados antes da gravação", "data masked before it was written"),
        Method::CallRefused => language.pick("dados de chamadas que foram bloqueadas", "data in calls that were refused"),
    }
}

/// Why there may be more people than were counted.
pub fn shortfall(language: Language, shortfall: Shortfall) -> &'static str {
    match shortfall {
        Shortfall::Lost => language.pick("parte dos registros se perdeu", "some records were lost"),
        Shortfall::NoStop => language.pick(
            "um servidor foi interrompido ou ainda está em execução",
            "a server was killed or is still running",
        ),
        Shortfall::Unwatched => language.pick(
            "as conexões não foram monitoradas o tempo todo",
            "connections were not watched all the time",
        ),
        Shortfall::Unobserved => language.pick(
            "não há registro dos dados que passaram por um dos programas",
            "nothing recorded what data passed through one of the programs",
        ),
        Shortfall::Pruned => language.pick(
            "registros do período já tinham sido apagados",
            "records of the time had been pruned",
        ),
        Shortfall::Unreadable => language
            .pick("um arquivo não pôde ser lido até o fim", "a file could not be read to its end"),
        Shortfall::Unverified => language.pick(
            "não foi possível comprovar a integridade de parte dos registros",
            "the integrity of some records could not be proved",
        ),
    }
}
