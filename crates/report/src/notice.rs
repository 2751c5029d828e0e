//! The draft of the notice to subjects: the seven items of art. 9, in plain language.

use sigilo_lgpd::Language;
use sigilo_lgpd::answers::Question;
use sigilo_lgpd::assessment::Count;
use sigilo_lgpd::words;
use sigilo_redact::Category;

use crate::Dossier;

pub(crate) struct Passage {
    pub heading: &'static str,
    pub paragraphs: Vec<String>,
    pub bullets: Vec<String>,
}

/// Plain text to edit and send, a paragraph on each line. What nobody has answered is a blank in square brackets.
pub fn notice(dossier: &Dossier, language: Language) -> String {
    let mut parts = vec![format!("[{}]", caution(language)), title(language).to_uppercase()];
    for passage in passages(dossier, language) {
        let bullets: Vec<_> = passage.bullets.iter().map(|bullet| format!("- {bullet}")).collect();
        parts.push(passage.heading.into());
        parts.extend(passage.paragraphs);
        parts.push(bullets.join("\n"));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

pub(crate) fn title(language: Language) -> &'static str {
    language.pick(
        "Aviso sobre incidente com seus dados pessoais",
        "Notice of an incident involving your personal data",
    )
}

fn caution(language: Language) -> &'static str {
    language.pick(
        "MINUTA. Antes de enviar, preencha os trechos entre colchetes, reescreva em linguagem simples o que estiver técnico, retire o que for confidencial e apague este aviso.",
        "DRAFT. Before sending, fill in the square brackets, put anything technical in plain words, take out what is confidential and delete this note.",
    )
}

/// How every blank starts. It ends at the next `]`.
pub(crate) fn blank_opening(language: Language) -> &'static str {
    language.pick("[PREENCHER: ", "[FILL IN: ")
}

pub(crate) fn passages(dossier: &Dossier, language: Language) -> Vec<Passage> {
    let answers = &dossier.incident.answers;
    let blank = |what: &str| format!("{}{what}]", blank_opening(language));
    let given = |question| answers.get(question).map(|value| words::answer(language, &value));
    let answer =
        |question: Question| given(question).unwrap_or_else(|| blank(question.label(language)));
    let passage = |portuguese, english, paragraphs, bullets| Passage {
        heading: language.pick(portuguese, english),
        paragraphs,
        bullets,
    };

    let (controller, aware) =
        (answer(Question::ControllerName), language.long_date(dossier.terms.aware));
    let opening = language.pick(format!("Em {aware}, soubemos de um incidente de segurança que pode ter atingido dados pessoais seus. Este aviso explica o que aconteceu, o que estamos fazendo e como você pode se proteger."), format!("On {aware} we learned of a security incident that may have affected your personal data. This notice explains what happened, what we are doing and how you can protect yourself."));
    let data = match dossier.affected() {
        Some(count) => {
            let nature = words::nature(language, count.categories.contains(&Category::Sensitive));
            let lead = language.pick(format!("O incidente envolveu {nature}. É possível que nem todos os itens abaixo se apliquem a você."), format!("The incident involved {nature}. Not every item below may apply to you."));
            let kinds = count.categories.iter().map(|category| kinds(count, *category, language));
            (vec![lead], kinds.chain(given(Question::OtherData)).collect())
        }
        None => {
            let kinds = language.pick(
                "Tipos de dados afetados, e se há dados sensíveis",
                "Kinds of data affected, and whether any is sensitive",
            );
            (vec![given(Question::OtherData).unwrap_or_else(|| blank(kinds))], Vec::new())
        }
    };
    let mut advice = advice(dossier, language);
    advice.extend(given(Question::SubjectAdvice));
    let mut response = vec![answer(Question::Mitigation)];
    response.extend(given(Question::MeasuresAfter));

    let mut passages = vec![
        passage(
            "O que aconteceu",
            "What happened",
            vec![opening, answer(Question::Description)],
            vec![],
        ),
        passage("Quais dados foram afetados", "What data was affected", data.0, data.1),
        passage(
            "Quais são os riscos para você",
            "What the risks are for you",
            vec![answer(Question::Risks)],
            vec![],
        ),
        passage(
            "Como os dados eram protegidos",
            "How the data was protected",
            vec![answer(Question::MeasuresBefore)],
            vec![],
        ),
        passage("O que estamos fazendo", "What we are doing", response, vec![]),
        passage("O que você pode fazer", "What you can do", vec![], advice),
    ];
    if dossier.is_late() {
        passages.push(passage(
            "Por que não avisamos antes",
            "Why we did not tell you sooner",
            vec![answer(Question::DelayReasons)],
            vec![],
        ));
    }
    let contact = answer(Question::SubjectContact);
    let dpo = [answer(Question::DpoName), answer(Question::DpoEmail)]
        .into_iter()
        .chain(given(Question::DpoPhone));
    let dpo = dpo.collect::<Vec<_>>().join(", ");
    let closing = vec![
        language.pick(format!("Para tirar dúvidas ou saber mais: {contact}\nEncarregado pelo tratamento de dados pessoais: {dpo}"), format!("For questions or more information: {contact}\nData protection officer: {dpo}")),
        language.pick(format!("Atenciosamente,\n{controller}"), format!("Yours sincerely,\n{controller}")),
    ];
    passages.push(passage("Fale conosco", "Contact us", closing, vec![]));
    passages
}

fn kinds(count: &Count, category: Category, language: Language) -> String {
    let name = crate::pdf::capitalised(words::category(language, category));
    // Which services the controller has keys to is no business of the public's.
    if category == Category::Authentication {
        return language.pick(
            format!("{name}, como senhas, códigos ou chaves de acesso"),
            format!("{name}, such as passwords, codes or access keys"),
        );
    }
    match language.list(words::kinds_in(language, count, category)) {
        kinds if kinds.is_empty() => name,
        kinds => format!("{name}: {kinds}"),
    }
}

fn advice(dossier: &Dossier, language: Language) -> Vec<String> {
    let count = dossier.affected();
    let found = |rules: &[&str]| {
        count.is_some_and(|count| count.subjects_findings().any(|it| rules.contains(&&*it.rule)))
    };
    let has = |category| count.is_some_and(|count| count.categories.contains(&category));
    let advice = [
        (
            true,
            "Desconfie de ligações, mensagens e e-mails inesperados, mesmo que citem dados seus ou usem o nosso nome. Não informe senhas ou códigos nem faça pagamentos sem confirmar pelos canais oficiais.",
            "Be wary of unexpected calls, messages and e-mails, even if they quote your details or use our name. Give no password or code, and pay nothing, before checking through official channels.",
        ),
        (
            found(&["cpf", "rg", "rg-with-issuer", "cnh"]),
            "Consulte o Registrato, serviço gratuito do Banco Central, para ver se há contas, empréstimos ou chaves Pix em seu nome que você não reconhece.",
            "Check Registrato, a free service of Brazil's Central Bank, for accounts, loans or Pix keys in your name that you do not recognise.",
        ),
        (
            found(&["ssn", "itin"]),
            "Se você tem número de seguridade social ou de contribuinte dos EUA, considere pedir o bloqueio de crédito (credit freeze) aos birôs de crédito daquele país.",
            "If you have a US Social Security or taxpayer number, consider asking the US credit bureaus for a credit freeze.",
        ),
        (
            has(Category::Financial),
            "Acompanhe seus extratos e faturas e avise o banco imediatamente se notar algo estranho.",
            "Watch your statements and bills, and tell your bank at once about anything unusual.",
        ),
        (
            found(&["card", "card-code"]),
            "Peça ao emissor do seu cartão que o substitua por outro, com novo número.",
            "Ask your card's issuer to replace it with a new number.",
        ),
        (
            found(&["password"]),
            "Troque a senha que você usa conosco, e também nos outros serviços em que ela se repete. Ative a verificação em duas etapas.",
            "Change the password that you use with us, and wherever else you use it. Turn on two-step verification.",
        ),
        (
            found(&["phone", "phone-us"]),
            "Proteja seus aplicativos de mensagens com a verificação em duas etapas. Se o celular ficar sem linha de repente, procure a operadora.",
            "Protect your messaging apps with two-step verification. If your phone suddenly loses service, call your carrier.",
        ),
        (
            has(Category::Sensitive),
            "Se alguém usar informações suas para ameaçar, constranger ou discriminar você, guarde as provas e fale conosco.",
            "If anyone uses your information to threaten, embarrass or discriminate against you, keep the evidence and contact us.",
        ),
        (
            dossier.has_vulnerable(),
            "Se você recebe este aviso como responsável por criança, adolescente ou pessoa idosa, tome esses cuidados também em nome dela.",
            "If you receive this notice on behalf of a child, a teenager or an elderly person, take these steps for them too.",
        ),
        (
            true,
            "Se perceber uso indevido dos seus dados, registre um boletim de ocorrência e avise-nos.",
            "If you notice any misuse of your data, report it to the police and let us know.",
        ),
    ];
    let fitting = advice.into_iter().filter(|(fits, ..)| *fits);
    fitting.map(|(_, portuguese, english)| language.pick(portuguese, english).into()).collect()
}
