//! Why an alert was raised, a call was stopped or a request was refused.

use super::code::codes;
use crate::Severity;

codes! {
    /// Why an endpoint outside the baseline is worth an alert.
    pub enum AlertReason {
        Metadata = ("metadata", "serviço de metadados da nuvem", "cloud metadata service"),
        DnsMismatch = ("dns_mismatch", "o DNS deu outros endereços a esse nome", "DNS gave that name other addresses"),
        NoLookup = ("no_lookup", "envio a um endereço que nenhuma consulta deu", "upload to an address that no lookup gave"),
        DataInName = ("data_in_name", "dado pessoal ou segredo no nome", "personal data or a secret in the name"),
        NewDomain = ("new_domain", "domínio novo", "new domain"),
        BareAddress = ("bare_address", "endereço sem nome", "address with no name"),
        LargeUpload = ("large_upload", "grande envio a um destino novo", "large upload to a new destination"),
        ToolUpload = ("tool_upload", "envio de um comando a um destino novo", "upload by a command to a new destination"),
        NewPort = ("new_port", "porta nova", "new port"),
        WellKnown = ("well_known", "API de um provedor conhecido", "well-known cloud API"),
        Browsing = ("browsing", "site novo", "new site"),
        Sibling = ("sibling", "nome novo em domínio conhecido", "new name in a known domain"),
        Loopback = ("loopback", "serviço na própria máquina", "service on the same machine"),
        Midstream = ("midstream", "conexão aberta antes da captura", "open before the capture began"),
    }
}

codes! {
    /// Why the guard refused a tool call, or had it wait for a person.
    pub enum CallReason {
        NotAllowed = ("not_allowed", "fora da lista de permissões", "not on the allowlist"),
        UndeclaredData = (
            "undeclared_data",
            "dado pessoal ou segredo em argumento não declarado",
            "personal data or a secret in an undeclared argument"
        ),
        MetadataAddress = (
            "metadata_address",
            "argumento aponta para os metadados da nuvem",
            "an argument names a cloud metadata service"
        ),
        Unreadable = ("unreadable", "argumentos ilegíveis", "unreadable arguments"),
        Ambiguous = (
            "ambiguous",
            "dois argumentos só diferem em maiúsculas e minúsculas",
            "two arguments differ only in case"
        ),
        Declined = ("declined", "uma pessoa disse não", "a person said no"),
        Unanswered = ("unanswered", "ninguém respondeu a tempo", "nobody answered in time"),
        Unlisted = ("unlisted", "o servidor não oferece essa ferramenta", "the server offers no such tool"),
        Unchecked = (
            "unchecked",
            "não foi possível conferir a lista de ferramentas",
            "the list of tools could not be checked"
        ),
        Changed = ("changed", "a definição mudou e aguarda aprovação", "its definition changed and awaits approval"),
        New = ("new", "ferramenta nova, que aguarda aprovação", "a new tool that awaits approval"),
        Held = ("held", "definição suspeita, que aguarda revisão", "a suspect definition that awaits review"),
        Duplicate = ("duplicate", "duas ferramentas têm esse nome", "two tools have this name"),
        Money = ("money", "movimenta dinheiro", "moves money"),
        Credentials = ("credentials", "altera credenciais", "changes credentials"),
        Account = ("account", "cria uma conta ou altera quem tem acesso", "creates an account or changes who has access"),
        BulkDeletion = ("bulk_deletion", "apaga ou sobrescreve em massa", "deletes or overwrites in bulk"),
        Sending = ("sending", "envia algo a outras pessoas", "sends something to other people"),
        AlwaysAsk = ("always_ask", "sempre exige aprovação", "always needs approval"),
    }
}

codes! {
    /// Why the destination policy refused a request.
    pub enum OutboundReason {
        Invalid = ("invalid", "URL inválida", "invalid URL"),
        Ambiguous = ("ambiguous", "URL ambígua", "ambiguous URL"),
        Scheme = ("scheme", "protocolo não permitido", "scheme not allowed"),
        Metadata = ("metadata", "serviço de metadados da nuvem", "cloud metadata service"),
        NotPublic = ("not_public", "endereço de rede interna", "address that is not public"),
        Denied = ("denied", "na lista de bloqueio", "on the denylist"),
        NotAllowed = ("not_allowed", "fora da lista de permissões", "not on the allowlist"),
        Port = ("port", "porta não permitida", "port not allowed"),
        Unresolved = ("unresolved", "o nome não tem endereço", "the name has no address"),
        Downgrade = ("downgrade", "redirecionamento de HTTPS para HTTP", "redirect from HTTPS to HTTP"),
        BodyReplay = ("body_replay", "redirecionamento reenviaria o conteúdo", "a redirect would send the body again"),
        OutsideBase = ("outside_base", "fora da URL de base", "outside the base URL"),
        HostHeader = ("host_header", "cabeçalho Host de outro destino", "Host header of another destination"),
        MisspeltTool = ("misspelt_tool", "nome de ferramenta com erro de grafia", "misspelt name of a tool"),
        OwnAddress = ("own_address", "endereço do próprio proxy", "the proxy's own address"),
    }
}

impl AlertReason {
    /// That of an alert with this reason.
    pub fn severity(self) -> Severity {
        match self {
            Self::Metadata
            | Self::DnsMismatch
            | Self::NoLookup
            | Self::DataInName
            | Self::ToolUpload
            | Self::NewDomain
            | Self::BareAddress
            | Self::LargeUpload => Severity::High,
            Self::NewPort => Severity::Medium,
            Self::WellKnown | Self::Browsing | Self::Sibling | Self::Loopback | Self::Midstream => {
                Severity::Low
            }
        }
    }
}

codes! {
    /// Why there is a [`Gap`](super::Gap) in the record. The words name what its `lost` counts.
    pub enum GapCause {
        Overflow = ("overflow", "Eventos perdidos por fila cheia", "Events lost to a full queue"),
        DiskFull = ("disk_full", "Eventos perdidos por disco cheio", "Events lost to a full disk"),
        WriteFailed = ("write_failed", "Eventos perdidos por falha de gravação", "Events lost to a failed write"),
        Unreadable = ("unreadable", "Eventos perdidos em linhas ilegíveis", "Events lost to garbled lines"),
        /// The count is what the ledger is known to have held, so it may be too low.
        LedgerLost = ("ledger_lost", "Eventos de um registro apagado ou encurtado", "Events of a deleted or shortened ledger"),
        DroppedPackets = ("dropped_packets", "Pacotes que a captura perdeu", "Packets that the capture dropped"),
        /// An agent's detached process may have gone unnoticed.
        LostForks = ("lost_forks", "Inícios de processo que o monitor perdeu", "Process starts that the watch missed"),
        /// The event's server runs in a container that the monitor cannot trace to it. With no server, a daemon outside
        /// the watch may do the agent's work.
        Unwatched = ("unwatched", "Servidores sem monitoramento", "Unwatched servers"),
        /// They are outside the baseline, and the watched command may have reached them.
        Unattributed = ("unattributed", "Destinos de um processo desconhecido", "Endpoints of an unknown process"),
    }
}
