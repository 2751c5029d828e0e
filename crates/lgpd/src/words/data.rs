//! The names of kinds of data, as a person with no technical training would know them.

use crate::words;
use sigilo_redact::Category;

use super::Language;

/// The rules that find it, then its name in Portuguese and in English.
const KINDS: &[(&[&str], &str, &str)] = &[
    (&["name"], "nome", "name"),
    (&["cpf"], "CPF", "CPF"),
    (&["cnpj"], "CNPJ", "CNPJ"),
    (&["rg", "rg-with-issuer"], "RG", "identity card (RG)"),
    (&["cnh"], "CNH", "driving licence (CNH)"),
    (&["pis"], "PIS/PASEP", "PIS/PASEP number"),
    (&["cns"], "Cartão Nacional de Saúde", "national health card (CNS)"),
    (&["voter-id"], "título de eleitor", "voter registration"),
    (&["renavam"], "Renavam", "vehicle registration (Renavam)"),
    (&["plate"], "placa de veículo", "number plate"),
    (&["ssn"], "número de seguridade social dos EUA (SSN)", "US Social Security number"),
    (&["itin"], "número de contribuinte dos EUA (ITIN)", "US taxpayer number (ITIN)"),
    (&["passport"], "passaporte", "passport"),
    (&["enrolment"], "matrícula ou prontuário", "enrolment or record number"),
    (
        &["unnamed-value"],
        "valor de um registro, de tipo desconhecido",
        "value of a record, of unknown kind",
    ),
    (&["document"], "outro documento de identificação", "other identity document"),
    (&["birth-date"], "data de nascimento", "date of birth"),
    (
        &["personal-detail"],
        "dados cadastrais (como sexo ou estado civil)",
        "personal details (such as sex or marital status)",
    ),
    (&["email"], "e-mail", "e-mail address"),
    (&["phone", "phone-us"], "telefone", "phone number"),
    (&["address", "address-cued", "address-us", "address-us-cued"], "endereço", "address"),
    (&["cep"], "CEP", "postcode (CEP)"),
    (&["postal-code"], "código postal", "postcode"),
    (&["ip-address"], "endereço IP", "IP address"),
    (&["pix-key"], "chave Pix", "Pix key"),
    (&["pix-payload"], "código Pix Copia e Cola", "Pix payment code"),
    (&["card"], "número de cartão", "card number"),
    (&["card-code"], "código de segurança de cartão", "card security code"),
    (&["bank-account"], "conta bancária", "bank account"),
    (&["iban"], "conta bancária internacional (IBAN)", "international bank account (IBAN)"),
    (&["income"], "salário, renda ou patrimônio", "salary, income or wealth"),
    (&["health", "health-condition"], "dados de saúde", "health data"),
    (
        &["sensitive"],
        "dados sensíveis (como raça, religião ou biometria)",
        "sensitive data (such as race, religion or biometrics)",
    ),
    (&["password"], "senha", "password"),
    (&["password-hash"], "hash de senha", "hash of a password"),
    (&["service-password"], "senha de sistema", "password of a system"),
    (&["url-password"], "senha em endereço de conexão", "password in a connection URL"),
    (&["command-password"], "senha em linha de comando", "password on a command line"),
    (&["secret"], "chave ou token de acesso", "access key or token"),
    (&["sk-api-key"], "chave de API", "API key"),
    (&["private-key"], "chave privada", "private key"),
    (&["slack-session-cookie"], "cookie de sessão (Slack)", "Slack session cookie"),
    (&["jwt"], "token de sessão (JWT)", "session token (JWT)"),
    (&["webhook-signing-secret"], "segredo de assinatura de webhook", "webhook signing secret"),
];

/// Who issues a credential. Its rules' ids start with the same name, in lower case and with hyphens.
const ISSUERS: &str = "AWS,Google,Azure,Alibaba,DigitalOcean,Cloudflare,Heroku,Fly,Vercel,Netlify,Render,Tailscale,\
    Terraform,Vault,Pulumi,Doppler,OnePassword,age,GitHub,GitLab,Atlassian,CircleCI,Buildkite,Sonar,npm,PyPI,\
    crates.io,RubyGems,NuGet,Docker,JFrog,OpenAI,Anthropic,OpenRouter,HuggingFace,Groq,xAI,Perplexity,Replicate,\
    NVIDIA,LangSmith,Pinecone,Stripe,Asaas,Mercado Pago,Pagarme,Square,Plaid,Shopify,Slack,Discord,Teams,Telegram,\
    Meta,Twilio,SendGrid,Mailgun,Mailchimp,Brevo,Resend,Sentry,Grafana,New Relic,Dynatrace,Databricks,PlanetScale,\
    Supabase,Neon,Aiven,Notion,Linear,Airtable,HubSpot,Postman,Figma,Dropbox,Mapbox,Gemini,Deno,Sourcegraph,Packagist,MiniMax,\
    Langfuse,Cerebras,Together,Llama Cloud,RunPod,wandb,Apify,Paddle,Polar,WooCommerce,MailerSend,PostHog,Elastic,\
    Prefect,MongoDB,CockroachDB,Salesforce,ClickUp,Contentful,Typeform,Fireworks,Tavily,Firecrawl,Browserbase";

pub fn category(language: Language, category: Category) -> &'static str {
    match category {
        Category::Identification => language.pick("dados de identificação", "identification data"),
        Category::Contact => language.pick("dados de contato", "contact data"),
        Category::Financial => language.pick("dados financeiros", "financial data"),
        Category::Authentication => language.pick("dados de autenticação", "authentication data"),
        Category::Sensitive => language.pick("dados pessoais sensíveis", "sensitive personal data"),
    }
}

/// The *natureza* of art. 3 XV.
pub fn nature(language: Language, has_sensitive: bool) -> &'static str {
    match has_sensitive {
        true => language
            .pick("dados pessoais, inclusive sensíveis", "personal data, some of it sensitive"),
        false => language.pick("dados pessoais gerais", "general personal data"),
    }
}

/// What the rule with this id finds, credentials included. A user's own rule goes by its id.
pub fn kind_of_data(language: Language, rule: &str) -> String {
    if let Some(&(_, portuguese, english)) = KINDS.iter().find(|(ids, ..)| ids.contains(&rule)) {
        return language.pick(portuguese, english).to_owned();
    }
    match issuer(rule) {
        Some(issuer) if rule.ends_with("-webhook") => {
            language.pick(format!("webhook ({issuer})"), format!("{issuer} webhook"))
        }
        Some(issuer) => {
            language.pick(format!("credencial ({issuer})"), format!("{issuer} credential"))
        }
        None => rule.to_owned(),
    }
}

/// The kinds that these rules find, each once, in the rules' order.
pub fn kinds_of_data(
    language: Language,
    rules: impl IntoIterator<Item: AsRef<str>>,
) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let kinds = rules.into_iter().map(|rule| words::kind_of_data(language, rule.as_ref()));
    kinds.filter(|kind| seen.insert(kind.clone())).collect()
}

pub fn exposed(language: Language) -> &'static str {
    language.pick("expostos", "exposed")
}

pub fn possibly_exposed(language: Language) -> &'static str {
    language.pick("possivelmente expostos", "possibly exposed")
}

fn issuer(rule: &str) -> Option<&'static str> {
    let ends_like_a_credential = ["-key", "-token", "-secret", "-password", "-webhook"]
        .iter()
        .any(|word| rule.contains(word));
    let issuer = ISSUERS.split(',').find(|name| {
        rule.starts_with(&format!("{}-", name.to_lowercase().replace([' ', '.'], "-")))
    });
    issuer.filter(|_| ends_like_a_credential).map(|name| match name {
        "OnePassword" => "1Password",
        "HuggingFace" => "Hugging Face",
        "Pagarme" => "Pagar.me",
        name => name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_rule_has_a_name() {
        for rule in sigilo_redact::Redactor::default().rules() {
            let is_listed = KINDS.iter().any(|(ids, ..)| ids.contains(&rule.id()));
            assert!(
                is_listed || issuer(rule.id()).is_some(),
                "name {} in KINDS or ISSUERS",
                rule.id()
            );
        }
        let kinds = words::kinds_of_data(
            Language::Portuguese,
            ["phone", "phone-us", "mercado-pago-token", "meta-vendas"],
        );
        assert_eq!(kinds, ["telefone", "credencial (Mercado Pago)", "meta-vendas"]);
    }
}
