//! Every question, in the order of asking, with the article that calls for it.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Kind, Need, Value};
use crate::Language;

macro_rules! stored {
    (type Party) => { String };
    (type Text) => { String };
    (type YesNo) => { bool };
    (type Date) => { Date };
    (type Number) => { u64 };
    (Party, $($inner:tt)+) => { Value::Text($($inner)+) };
    ($kind:ident, $($inner:tt)+) => { Value::$kind($($inner)+) };
}

/// Keeps a question's field, kind and wording on one row.
macro_rules! questions {
    ($($name:ident $field:ident: $kind:ident, $need:ident, $article:literal,
        $label:literal / $english_label:literal, $prompt:literal / $english_prompt:literal;)+) => {
        /// `None` is a question that nobody has answered yet.
        #[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
        #[serde(default)]
        pub struct Answers {
            $(
                #[doc = $english_prompt]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<stored!(type $kind)>,
            )+
        }

        #[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
        pub enum Question { $($name),+ }

        impl Answers {
            pub fn get(&self, question: Question) -> Option<Value> {
                match question {
                    $(Question::$name => self.$field.to_owned().map(|inner| stored!($kind, inner)),)+
                }
            }

            /// A value of another kind than the question's is no answer.
            pub fn set(&mut self, question: Question, value: Option<Value>) {
                match question {
                    $(Question::$name => self.$field = match value {
                        Some(stored!($kind, inner)) => Some(inner),
                        _ => None,
                    },)+
                }
            }
        }

        impl Question {
            pub const ALL: &[Self] = &[$(Self::$name),+];

            /// Its name in JSON and in a file of answers.
            pub fn key(self) -> &'static str {
                match self { $(Self::$name => stringify!($field)),+ }
            }

            pub fn kind(self) -> Kind {
                match self { $(Self::$name => Kind::$kind),+ }
            }

            /// In the regulation annexed to Resolução CD/ANPD 15/2024.
            pub fn article(self) -> &'static str {
                match self { $(Self::$name => $article),+ }
            }

            /// A heading for the answer.
            pub fn label(self, language: Language) -> &'static str {
                match self { $(Self::$name => language.pick($label, $english_label)),+ }
            }

            pub fn prompt(self, language: Language) -> &'static str {
                match self { $(Self::$name => language.pick($prompt, $english_prompt)),+ }
            }

            pub(super) fn need(self) -> Need {
                match self { $(Self::$name => Need::$need),+ }
            }
        }
    };
}

questions! {
    ControllerName controller_name: Party, Always, "art. 6º, § 2º, IX",
        "Controlador" / "Controller",
        "Qual é a razão social ou o nome do controlador?" / "What is the controller's legal name?";
    ControllerId controller_id: Party, ToReport, "art. 6º, § 2º, IX",
        "CNPJ ou CPF do controlador" / "Controller's CNPJ or CPF",
        "Qual é o CNPJ (ou o CPF) do controlador?" / "What is the controller's CNPJ (or CPF)?";
    ControllerAddress controller_address: Party, Optional, "art. 6º, § 2º, IX",
        "Endereço do controlador" / "Controller's address",
        "Qual é o endereço do controlador?" / "What is the controller's address?";
    SmallAgent small_agent: YesNo, Optional, "art. 6º, § 2º, IX",
        "Agente de pequeno porte" / "Small processing agent",
        "O controlador se declara agente de tratamento de pequeno porte? Isso dobra os prazos, mas não vale para quem faz tratamento de alto risco, o que pode incluir o uso de IA."
        / "Does the controller declare itself a small processing agent? That doubles the terms, but is not open to high-risk processing, which may include the use of AI.";
    DpoName dpo_name: Party, ToReport, "art. 6º, § 2º, VIII",
        "Encarregado" / "DPO",
        "Qual é o nome do encarregado ou de quem representa o controlador?" / "Who is the DPO, or the controller's representative?";
    DpoEmail dpo_email: Party, ToReport, "art. 6º, § 2º, VIII",
        "E-mail do encarregado" / "DPO's e-mail",
        "Qual é o e-mail do encarregado?" / "What is the DPO's e-mail address?";
    DpoPhone dpo_phone: Party, Optional, "art. 6º, § 2º, VIII",
        "Telefone do encarregado" / "DPO's phone",
        "Qual é o telefone do encarregado?" / "What is the DPO's phone number?";
    SubjectContact subject_contact: Party, ToReport, "art. 9º, VII",
        "Contato para os titulares" / "Contact for subjects",
        "Por qual canal os titulares podem pedir informações?" / "Where can subjects ask for information?";

    Confirmed confirmed: YesNo, Always, "art. 3º, XII",
        "Incidente confirmado" / "Incident confirmed",
        "Você confirma que houve um incidente de segurança com dados pessoais?" / "Do you confirm that there was a security incident involving personal data?";
    Description description: Text, Always, "art. 6º, § 2º, XI",
        "Descrição do incidente" / "Description of the incident",
        "O que aconteceu, e como o controlador ficou sabendo?" / "What happened, and how did the controller find out?";
    RootCause root_cause: Text, Optional, "art. 6º, § 2º, XI",
        "Causa principal" / "Root cause",
        "Qual foi a causa principal, se já se sabe?" / "What was the root cause, if it is known?";
    OccurredOn occurred_on: Date, Optional, "art. 6º, § 2º, VII",
        "Data da ocorrência" / "Date of occurrence",
        "Em que dia o incidente começou, se você sabe mais do que os registros mostram?" / "On what day did it begin, if you know more than the records show?";
    Processor processor: Party, ToReport, "art. 6º, § 2º, X",
        "Operador" / "Processor",
        "Algum operador tratava esses dados em nome do controlador? Informe nome e CNPJ, ou escreva \"não há\"."
        / "Did a processor handle this data for the controller? Give its name and CNPJ, or write \"none\".";
    OtherData other_data: Text, Optional, "art. 6º, § 2º, I",
        "Outros dados afetados" / "Other data affected",
        "Foram afetados outros tipos de dados, além dos que o Sigilo encontrou? Quais?" / "Were other kinds of data affected, beyond those that Sigilo found? Which?";
    AffectedSubjects affected_subjects: Number, Optional, "art. 6º, § 2º, II",
        "Titulares afetados, segundo o controlador" / "Subjects affected, by the controller's count",
        "Se o controlador tem uma contagem própria, quantos titulares foram afetados?" / "If the controller has its own count, how many subjects were affected?";
    TotalSubjects total_subjects: Number, ToReport, "art. 6º, § 2º, XII",
        "Total de titulares nas atividades afetadas" / "Total subjects in the affected activities",
        "Quantos titulares há ao todo nas atividades de tratamento afetadas, atingidos ou não?" / "How many subjects do the affected processing activities cover in all, affected or not?";
    MeasuresBefore measures_before: Text, ToReport, "art. 6º, § 2º, III",
        "Medidas de segurança antes do incidente" / "Security measures before the incident",
        "Que medidas de segurança protegiam os dados antes do incidente?" / "What security measures protected the data before the incident?";
    MeasuresAfter measures_after: Text, ToReport, "art. 6º, § 2º, III",
        "Medidas de segurança após o incidente" / "Security measures after the incident",
        "Que medidas de segurança foram adotadas depois?" / "What security measures were adopted afterwards?";
    Risks risks: Text, Always, "art. 6º, § 2º, IV",
        "Riscos e possíveis impactos" / "Risks and possible impacts",
        "Que riscos os titulares correm (fraude, roubo de identidade, discriminação, dano à reputação)?" / "What risks do the subjects face (fraud, identity theft, discrimination, harm to reputation)?";
    Mitigation mitigation: Text, Always, "art. 6º, § 2º, VI",
        "Medidas de correção e mitigação" / "Correction and mitigation",
        "O que foi ou será feito para reverter ou reduzir os efeitos?" / "What was or will be done to reverse or lessen the effects?";
    RelevantRisk relevant_risk: YesNo, Always, "art. 5º",
        "Risco ou dano relevante" / "Relevant risk or harm",
        "Na sua avaliação, o incidente pode causar risco ou dano relevante aos titulares? Se sim, é obrigatório comunicar."
        / "In your judgement, may the incident bring relevant risk or harm to the subjects? If so, it must be reported.";
    RiskReasons risk_reasons: Text, Always, "art. 10, § 1º, V",
        "Fundamentos da avaliação de risco" / "Grounds for the risk judgement",
        "Em que se baseia essa avaliação?" / "What is that judgement based on?";
    NotReportedReasons not_reported_reasons: Text, IfUnreported, "art. 10, § 1º, VIII",
        "Motivos para não comunicar" / "Reasons for not reporting",
        "Por que o incidente não será comunicado?" / "Why will the incident not be reported?";
    SubjectAdvice subject_advice: Text, OptionalToReport, "art. 9º, § 5º",
        "Recomendações aos titulares" / "Advice to subjects",
        "O que os titulares podem fazer para se proteger?" / "What can subjects do to protect themselves?";
    Confidentiality confidentiality: Text, OptionalToReport, "art. 7º",
        "Pedido de sigilo" / "Request for confidentiality",
        "Há informações que a ANPD deve manter em sigilo? Quais, e por quê?" / "Is there information that the ANPD should keep confidential? Which, and why?";

    AnpdNotifiedOn anpd_notified_on: Date, ToReport, "art. 6º",
        "Data da comunicação à ANPD" / "Date of the notice to the ANPD",
        "Se a ANPD já foi comunicada, em que dia?" / "If the ANPD has been told, on what day?";
    AnpdNotice anpd_notice: Text, OptionalAfterAnpd, "art. 10, § 1º, VII",
        "Processo e conteúdo da comunicação à ANPD" / "Case number and content of the notice to the ANPD",
        "Qual é o número do processo no SEI, e o que foi enviado?" / "What is the SEI case number, and what was sent?";
    NoticeComplete notice_complete: YesNo, OptionalAfterAnpd, "art. 6º, § 3º",
        "Comunicação completa" / "Notice complete",
        "A comunicação à ANPD foi completa, sem nada a complementar?" / "Was the notice to the ANPD complete, with nothing left to add?";
    ComplementFiledOn complement_filed_on: Date, OptionalAfterAnpd, "art. 6º, § 3º",
        "Data da complementação" / "Date of the complement",
        "Se a comunicação já foi complementada, em que dia?" / "If the notice has been complemented, on what day?";
    SubjectsNotifiedOn subjects_notified_on: Date, ToReport, "art. 9º",
        "Data da comunicação aos titulares" / "Date of the notice to subjects",
        "Se os titulares já foram comunicados, em que dia?" / "If the subjects have been told, on what day?";
    SubjectsNotice subjects_notice: Text, AfterSubjects, "art. 10, § 1º, VII",
        "Forma e conteúdo da comunicação aos titulares" / "Form and content of the notice to subjects",
        "Por quais meios os titulares foram comunicados, e o que dizia a mensagem?" / "By what means were the subjects told, and what did the message say?";
    DeclarationFiledOn declaration_filed_on: Date, AfterSubjects, "art. 9º, § 4º",
        "Data da declaração à ANPD" / "Date of the declaration to the ANPD",
        "Se já foi juntada ao processo a declaração de que os titulares foram comunicados, em que dia?" / "If the declaration that subjects were told has been filed, on what day?";
    DelayReasons delay_reasons: Text, IfLate, "art. 6º, § 2º, V",
        "Motivos da demora" / "Reasons for the delay",
        "Por que a comunicação não foi feita no prazo?" / "Why was the notice not given in time?";
}
