//! The names of the things on a timeline.

use super::Language;
use crate::assessment::MomentKind;

/// Short enough to label a chart.
pub fn moment(language: Language, kind: MomentKind) -> &'static str {
    let (portuguese, english) = match kind {
        MomentKind::Started => ("servidor iniciado", "server started"),
        MomentKind::DefinitionChanged => ("definição alterada", "definition changed"),
        MomentKind::DefinitionApproved => ("alteração aprovada", "change approved"),
        MomentKind::Calls => ("chamadas de ferramenta", "tool calls"),
        MomentKind::CallsRefused => ("chamadas bloqueadas", "calls refused"),
        MomentKind::DataPassed => ("dados em trânsito", "data passed"),
        MomentKind::Alert => ("alerta", "alert"),
        MomentKind::Connections => ("conexões ao destino", "connections made"),
        MomentKind::ConnectionsRefused => ("conexões bloqueadas", "connections blocked"),
        MomentKind::Logged => ("dados gravados em log", "data written to a log"),
        MomentKind::Scanned => ("arquivo examinado", "file examined"),
        MomentKind::Gap => ("lacuna nos registros", "gap in the records"),
        MomentKind::Stopped => ("servidor encerrado", "server stopped"),
    };
    language.pick(portuguese, english)
}
