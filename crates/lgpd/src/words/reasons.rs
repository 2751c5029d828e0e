//! The ledger's codes, in words.

use super::Language;

/// Of alerts, refused calls and refused URLs: the code, then Portuguese and English.
const REASONS: &[[&str; 3]] = &[
    ["new_domain", "domínio novo", "new domain"],
    ["bare_address", "endereço sem nome", "address with no name"],
    ["metadata", "serviço de metadados da nuvem", "cloud metadata service"],
    ["data_in_name", "dado pessoal ou segredo no nome", "personal data or a secret in the name"],
    ["dns_mismatch", "o DNS contradiz o nome", "DNS contradicts the name"],
    ["large_upload", "grande envio a um destino novo", "large upload to a new destination"],
    ["new_port", "porta nova", "new port"],
    ["sibling", "nome novo em domínio conhecido", "new name in a known domain"],
    ["well_known", "API de um provedor conhecido", "well-known provider's API"],
    ["browsing", "site novo", "new site"],
    ["loopback", "serviço na própria máquina", "service on the same machine"],
    ["midstream", "conexão aberta antes da captura", "open before the capture began"],
    ["not_allowed", "fora da lista de permissões", "not on the allowlist"],
    [
        "undeclared_data",
        "dado pessoal ou segredo em argumento não declarado",
        "personal data or a secret in an undeclared argument",
    ],
    [
        "metadata_address",
        "argumento aponta para os metadados da nuvem",
        "an argument names a cloud metadata service",
    ],
    ["unreadable", "argumentos ilegíveis", "unreadable arguments"],
    ["declined", "uma pessoa disse não", "a person said no"],
    ["unanswered", "ninguém respondeu a tempo", "nobody answered in time"],
    ["money", "movimenta dinheiro", "moves money"],
    ["sending", "envia mensagens", "sends messages"],
    ["account", "altera contas", "changes accounts"],
    ["bulk_deletion", "apaga em massa", "deletes in bulk"],
    ["credentials", "altera credenciais", "changes credentials"],
    ["not_public", "endereço de rede interna", "address that is not public"],
    ["denied", "na lista de bloqueio", "on the denylist"],
    ["port", "porta não permitida", "port not allowed"],
    ["scheme", "protocolo não permitido", "scheme not allowed"],
    ["invalid", "URL inválida", "invalid URL"],
    ["ambiguous", "URL ambígua", "ambiguous URL"],
    ["unresolved", "o nome não tem endereço", "the name has no address"],
    ["downgrade", "redirecionamento de HTTPS para HTTP", "redirect from HTTPS to HTTP"],
    [
        "body_replay",
        "redirecionamento reenviaria o conteúdo",
        "a redirect would send the body again",
    ],
    ["outside_base", "fora da URL de base", "outside the base URL"],
    ["host_header", "cabeçalho Host de outro destino", "Host header of another destination"],
    ["own_address", "endereço do próprio proxy", "the proxy's own address"],
];

impl Language {
    /// `None` for a code that this release does not know.
    pub fn reason(self, code: &str) -> Option<&'static str> {
        let [_, portuguese, english] = REASONS.iter().find(|[known, ..]| *known == code)?;
        Some(self.pick(portuguese, english))
    }
}
