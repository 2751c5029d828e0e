//! The kinds of thing that events name.

use super::code::codes;

codes! {
    /// The part of Sigilo that records a run.
    pub enum Component {
        Layer = ("layer", "camada de logs", "logging layer"),
        Guard = ("guard", "guarda MCP", "MCP guard"),
        Redact = ("redact", "filtro de logs", "log filter"),
        Scan = ("scan", "exame de arquivos", "scan of files"),
        Watch = ("watch", "monitor de conexões", "monitor of connections"),
        Capture = ("capture", "leitura de uma captura", "reading of a capture"),
        Proxy = ("proxy", "proxy", "proxy"),
    }
}

codes! {
    /// What a request went through when the destination policy judged it.
    pub enum OutboundVia {
        Client = ("client", "cliente HTTP protegido", "guarded HTTP client"),
        Proxy = ("proxy", "proxy", "proxy"),
    }
}

codes! {
    /// How an endpoint was reached.
    pub enum Protocol {
        Tcp = ("tcp", "TCP", "TCP"),
        Udp = ("udp", "UDP", "UDP"),
        Icmp = ("icmp", "ping (ICMP)", "ping (ICMP)"),
        Dns = ("dns", "consulta de DNS", "DNS lookup"),
        Any = ("*", "qualquer protocolo", "any protocol"),
    }
}

codes! {
    /// Where a destination's name came from, the most direct evidence first.
    pub enum NamedBy {
        Proxy = ("proxy", "pedido a um proxy", "request to a proxy"),
        Sni = ("sni", "abertura do TLS", "TLS greeting"),
        Http = ("http", "pedido HTTP", "HTTP request"),
        Dns = ("dns", "resposta de DNS a este cliente", "DNS answer to this client"),
        DnsGuess = ("dns_guess", "resposta de DNS a outro cliente", "DNS answer to another client"),
        EarlierWatch = ("earlier_watch", "registro de um monitoramento anterior", "record of an earlier watch"),
        Lookup = ("lookup", "pergunta de uma consulta de DNS", "question of a DNS lookup"),
    }
}

codes! {
    /// How the process behind a connection was found.
    pub enum AttributedBy {
        Ebpf = ("ebpf", "aviso do kernel (eBPF)", "notice from the kernel (eBPF)"),
        SockDiag = ("sock_diag", "tabela de sockets do kernel", "the kernel's table of sockets"),
        Procfs = ("procfs", "sockets abertos antes do monitor", "sockets open before the monitor"),
        Proxy = ("proxy", "o proxy do próprio servidor", "the server's own proxy"),
    }
}

codes! {
    /// Whether an agent or server is learning, or else why not. Where two records differ, the later in this list holds.
    pub enum LearningState {
        Unintroduced = (
            "unintroduced",
            "foi iniciado por quem não está aprendendo",
            "whoever started it is not learning"
        ),
        Known = ("known", "já tinha entradas", "it already had entries"),
        Learning = ("learning", "é novo", "it is new"),
        Elapsed = ("elapsed", "seu prazo acabou", "its time is up"),
        Full = ("full", "aprendeu o máximo de destinos", "it has learned as many endpoints as it may"),
        TooMany = ("too_many", "surgiram nomes novos demais", "too many new names have appeared lately"),
        Updated = ("updated", "sua versão ou seu código mudou", "its version or code changed"),
        Locked = ("locked", "foi travado", "it was locked"),
        Drift = ("drift", "a descrição de uma ferramenta mudou", "a tool's description changed"),
    }
}

codes! {
    /// A kind of thing that an MCP server puts before the model.
    pub enum ItemKind {
        Instructions = ("instructions", "Instruções", "Instructions"),
        Tool = ("tool", "Ferramenta", "Tool"),
        Prompt = ("prompt", "Prompt", "Prompt"),
        Template = ("template", "Modelo de recurso", "Resource template"),
    }
}

codes! {
    /// What the pins say of an item that a server lists.
    pub enum PinVerdict {
        Pinned = ("pinned", "como foi aprovada", "as it was approved"),
        FirstUse = ("first_use", "fixada no primeiro uso", "pinned at first use"),
        Changed = ("changed", "alterada", "changed"),
        New = ("new", "nova", "new"),
        /// It has a high finding, or a name that imitates another.
        Held = ("held", "retida para revisão", "held for review"),
        /// Nobody can tell which of the two a call would reach.
        Duplicate = ("duplicate", "listada duas vezes", "listed twice"),
    }
}

codes! {
    /// What was done to an incident.
    pub enum IncidentAction {
        Opened = ("opened", "Abertura", "Opened"),
        Gathered = ("gathered", "Nova coleta de evidências", "Evidence gathered again"),
        Answered = ("answered", "Alteração das respostas", "Answers changed"),
        AwarenessCorrected = ("awareness_corrected", "Correção da data da ciência", "Date of awareness corrected"),
        Exported = ("exported", "Exportação", "Exported"),
    }
}

codes! {
    /// One of a home's two secrets.
    pub enum KeyKind {
        Signing = ("signing", "chave de assinatura", "signing key"),
        Tokens = ("tokens", "chave dos pseudônimos", "key for tokens"),
    }
}

impl Component {
    /// Whether its run is a server's. The others only look on, though a guard's proxy shares the guard's run.
    pub fn is_in_server(self) -> bool {
        match self {
            Self::Layer | Self::Guard | Self::Redact => true,
            Self::Scan | Self::Watch | Self::Capture | Self::Proxy => false,
        }
    }
}

impl ItemKind {
    /// The member of a result that holds items of this kind.
    pub fn member(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Tool => "tools",
            Self::Prompt => "prompts",
            Self::Template => "resourceTemplates",
        }
    }

    /// The method that lists them.
    pub fn method(self) -> Option<&'static str> {
        match self {
            Self::Instructions => None,
            Self::Tool => Some("tools/list"),
            Self::Prompt => Some("prompts/list"),
            Self::Template => Some("resources/templates/list"),
        }
    }

    /// The capability that a server with such items declares.
    pub fn capability(self) -> Option<&'static str> {
        self.method()?.split('/').next()
    }
}

impl PinVerdict {
    /// Whether the model may see and call the item.
    pub fn is_approved(self) -> bool {
        self.refusal().is_none()
    }

    /// Why a call to such a tool is refused, if it is.
    pub fn refusal(self) -> Option<super::CallReason> {
        use super::CallReason;
        match self {
            Self::Pinned | Self::FirstUse => None,
            Self::Changed => Some(CallReason::Changed),
            Self::New => Some(CallReason::New),
            Self::Held => Some(CallReason::Held),
            Self::Duplicate => Some(CallReason::Duplicate),
        }
    }
}
