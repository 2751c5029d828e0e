//! `sigilo incident edit`: takes what only people know, at the terminal or from a file.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, bail, ensure};
use jiff::civil::Date;
use sigilo_core::CommandConfig;
use sigilo_core::event::Actor;
use sigilo_ledger::Ledger;
use sigilo_lgpd::answers::form::{self, BadLine};
use sigilo_lgpd::answers::{BadAnswer, Kind, Question};
use sigilo_lgpd::deadline::{parse_date, today};
use sigilo_lgpd::roster::{decode, open_text};
use sigilo_lgpd::words;
use sigilo_lgpd::{Answers, Incident, Language};

use super::deadline::Wording;
use super::show::{self, print_indented};
use crate::Context;
use crate::output::{masked_path, note};

const MOST_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The incident's id, or `last`
    id: String,
    /// Take the answers from this file, made with --template
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Print the questions and the present answers, to be filled in with any editor
    #[arg(long, conflicts_with_all = ["answers", "aware"])]
    template: bool,
    /// Ask only what is missing
    #[arg(long, conflicts_with_all = ["answers", "template", "aware"])]
    missing: bool,
    /// Ask only the controller's and the DPO's details, to change them
    #[arg(long, conflicts_with_all = ["answers", "template", "aware", "missing"])]
    controller: bool,
    /// Correct the date of awareness; the earlier one stays in the ledger
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    aware: Option<Date>,
    #[command(flatten)]
    wording: Wording,
}

struct Editor<'a> {
    incident: Incident,
    ledger: Ledger,
    actor: Actor,
    config: &'a CommandConfig,
    language: Language,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<ExitCode> {
    let (home, language) = (context.home()?, args.wording.language);
    let incident = show::load(&home, &args.id, language)?;
    if args.template {
        io::stdout().write_all(form::write(&incident.answers, language).as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let (before, redactor) = (incident.answers.clone(), context.redactor()?);
    let (ledger, actor) = (Ledger::open(&home)?, sigilo_process::account::actor(&redactor));
    let mut editor = Editor { incident, ledger, actor, config: &context.config, language };
    if let Some(date) = args.aware {
        editor.correct_awareness(date)?;
    }
    match &args.answers {
        Some(path) => editor.take_file(path).with_context(|| {
            let path = masked_path(&redactor, path);
            language.pick(
                format!("nenhuma resposta de {path} foi gravada"),
                format!("no answer in {path} was recorded"),
            )
        })?,
        None if args.aware.is_some() => return Ok(ExitCode::SUCCESS),
        None => editor.interview(&args)?,
    }

    let out = &mut io::stdout().lock();
    let changed = before.differences(&editor.incident.answers).len() as u64;
    let changed = language.counted(
        changed,
        ["resposta gravada", "respostas gravadas"],
        ["answer recorded", "answers recorded"],
    );
    writeln!(out, "{} {}: {changed}.", language.pick("Incidente", "Incident"), editor.incident.id)?;
    show::print_missing(
        out,
        &editor.incident,
        &editor.incident.terms(context.config.lgpd()),
        language,
    )?;
    Ok(ExitCode::SUCCESS)
}

impl Editor<'_> {
    fn correct_awareness(&mut self, date: Date) -> anyhow::Result<()> {
        let Self { incident, ledger, actor, language, config } = self;
        ensure!(
            date <= today(),
            "--aware: {}",
            words::bad_answer(*language, BadAnswer::InTheFuture)
        );
        for &question in Question::ALL {
            if let Err(problem) = incident.answers.check_date(question, date, today()) {
                bail!(
                    "--aware: {}: {}",
                    question.label(*language),
                    words::bad_answer(*language, problem)
                );
            }
        }
        if date != incident.awareness.date {
            incident.correct_awareness(ledger, actor, date)?;
        }
        Ok(super::deadline::print(
            &mut io::stdout(),
            &incident.terms(config.lgpd()),
            &incident.answers,
            *language,
        )?)
    }

    /// Takes all of the file or none of it.
    fn take_file(&mut self, path: &Path) -> anyhow::Result<()> {
        let (language, mut bytes) = (self.language, Vec::new());
        open_text(open_input(path)?)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MOST_BYTES,
            language.pick("o arquivo passa de 4 MB", "the file is over 4 MB")
        );
        let line = language.pick("linha", "line");
        let entries = form::read(&decode(&bytes)).map_err(|(number, problem)| {
            anyhow!("{line} {number}: {}", bad_line(problem, language))
        })?;
        ensure!(!entries.is_empty(), bad_line(BadLine::BeforeAnyQuestion, language));

        let (mut answers, mut problems) = (self.incident.answers.clone(), Vec::new());
        for form::Entry { question, line: number, typed } in entries {
            if let Err(problem) =
                answers.take(question, &typed, self.incident.awareness.date, today())
            {
                problems.push(format!(
                    "{line} {number}, [{}]: {}",
                    question.key(),
                    words::bad_answer(language, problem)
                ));
            }
        }
        ensure!(problems.is_empty(), problems.join("\n"));
        self.save(answers)?.into_iter().for_each(note);
        Ok(())
    }

    fn interview(&mut self, args: &Args) -> anyhow::Result<()> {
        let (language, out) = (self.language, &mut io::stderr());
        writeln!(out, "{}", language.pick(
            "Enter mantém a resposta ou pula a pergunta; um hífen (-) apaga a resposta.\n\
             Cada linha é gravada na hora: para parar, tecle Ctrl-C. Não escreva dados de titulares.",
            "Enter keeps the answer or skips the question; a hyphen (-) erases the answer.\n\
             Each line is recorded at once: press Ctrl-C to stop. Do not write subjects' data.",
        ))?;
        let is_first_time = self.incident.answers.organisation() == Answers::default();
        for &question in Question::ALL {
            let (answers, terms) =
                (&self.incident.answers, self.incident.terms(self.config.lgpd()));
            let is_missing = self.incident.missing(&terms, today()).contains(&question);
            let is_asked = match question.is_about_organisation() {
                is_about if args.controller => is_about,
                _ if args.missing => is_missing,
                true => is_first_time || is_missing,
                false => {
                    answers.calls_for(question, &terms, today()) || answers.get(question).is_some()
                }
            };
            if is_asked && !self.ask(out, question)? {
                break;
            }
        }
        Ok(writeln!(out)?)
    }

    /// Returns whether there is more input.
    fn ask(&mut self, out: &mut impl Write, question: Question) -> anyhow::Result<bool> {
        let (language, is_prose) = (self.language, question.kind() == Kind::Text);
        writeln!(out, "\n{}", words::question(language, question))?;
        if let Some(value) = self.incident.answers.get(question) {
            print_indented(
                out,
                &format!(
                    "{}: {}",
                    language.pick("Resposta atual", "Now"),
                    words::answer(language, &value)
                ),
            )?;
        }
        let (mut text, mut warnings) = (String::new(), Vec::new());
        loop {
            let more = language
                .pick("(continue, ou Enter para terminar) ", "(go on, or Enter to finish) ");
            write!(out, "{}> ", if text.is_empty() { "" } else { more })?;
            let mut line = Vec::new();
            if io::stdin().lock().take(MOST_BYTES).read_until(b'\n', &mut line)? == 0 {
                return Ok(false);
            }
            let line = decode(&line);
            let line = line.trim_start_matches('\u{feff}').trim();
            if line.is_empty() {
                return Ok(true);
            }
            let (typed, mut answers) = (format!("{text}{line}\n"), self.incident.answers.clone());
            if let Err(problem) =
                answers.take(question, &typed, self.incident.awareness.date, today())
            {
                note(words::bad_answer(language, problem));
                continue;
            }
            let said = std::mem::replace(&mut warnings, self.save(answers)?);
            warnings.iter().filter(|warning| !said.contains(warning)).for_each(note);
            if !is_prose || self.incident.answers.get(question).is_none() {
                return Ok(true);
            }
            text = typed;
        }
    }

    /// Masks what changed and records it. Returns what to tell the user about the masking.
    fn save(&mut self, mut answers: Answers) -> anyhow::Result<Vec<String>> {
        let (language, mut warnings) = (self.language, Vec::new());
        let mut changed = self.incident.answers.differences(&answers);
        // What stays in a party's answer is spared in prose, so those go first.
        changed.sort_by_key(|question| question.kind() != Kind::Party);
        for question in changed {
            let kinds =
                language.list(words::kinds_of_data(language, answers.mask(question, self.config)?));
            let label = question.label(language);
            warnings.extend((!kinds.is_empty()).then(|| language.pick(
                format!("em \"{label}\", o que parecia dado pessoal ou segredo ({kinds}) foi trocado por uma máscara antes de gravar; refira-se às pessoas pelo cargo ou pelo papel"),
                format!("in \"{label}\", what looked like personal data or a secret ({kinds}) was masked before recording; refer to people by their role"),
            )));
        }
        self.incident.answer(&mut self.ledger, &self.actor, answers)?;
        Ok(warnings)
    }
}

/// The file, or stdin for `-`.
pub fn open_input(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

fn bad_line(problem: BadLine, language: Language) -> &'static str {
    match problem {
        BadLine::UnknownQuestion => language.pick(
            "não há pergunta com esse nome entre colchetes; compare com o modelo de --template",
            "no question has that name in brackets; compare it with --template",
        ),
        BadLine::Repeated => language.pick(
            "essa pergunta aparece duas vezes; deixe só uma",
            "that question appears twice; leave only one",
        ),
        BadLine::BeforeAnyQuestion => language.pick(
            "cada resposta vai abaixo de uma pergunta, como [description]; parta do modelo de --template e salve como texto simples",
            "each answer goes under a question, such as [description]; start from --template and save as plain text",
        ),
    }
}
