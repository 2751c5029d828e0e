//! The file of answers: `[key]`, then the answer on the lines below. With no quotes or escapes to get wrong, it
//! survives Notepad, Word's curly quotes and pasted paragraphs.

use std::fmt::Write as _;

use super::{Answers, Question};
use crate::Language;
use crate::words;

#[derive(Debug, Eq, PartialEq)]
pub struct Entry {
    pub question: Question,
    /// Of the heading.
    pub line: usize,
    /// Empty if the question was left blank.
    pub typed: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum BadLine {
    UnknownQuestion,
    Repeated,
    BeforeAnyQuestion,
}

/// Every question with its present answer, to be filled in and read back by [`read`].
pub fn write(answers: &Answers, language: Language) -> String {
    let mut form = String::from(language.pick(
        "# Escreva cada resposta abaixo da pergunta, em quantas linhas precisar, sem aspas.\n\
         # O que ficar em branco não muda. Para apagar uma resposta, escreva apenas um hífen (-).\n\
         # Linhas que começam com \"# \" são ignoradas. Não escreva dados de titulares.\n",
        "# Write each answer under its question, on as many lines as it takes, with no quotes.\n\
         # What is left blank stays as it is. To erase an answer, write only a hyphen (-).\n\
         # Lines that start with \"# \" are ignored. Do not write subjects' data.\n",
    ));
    for &question in Question::ALL {
        let _ = write!(form, "\n[{}]\n# {}\n", question.key(), words::question(language, question));
        let answer =
            answers.get(question).map(|value| words::answer(language, &value)).unwrap_or_default();
        for line in answer.lines() {
            let escape = if is_special(line) { "\\" } else { "" };
            let _ = writeln!(form, "{escape}{line}");
        }
        form.push('\n');
    }
    form
}

/// On failure, the number of the line and what is wrong with it.
pub fn read(form: &str) -> Result<Vec<Entry>, (usize, BadLine)> {
    let mut entries: Vec<Entry> = Vec::new();
    let form = form.replace("\r\n", "\n").replace('\u{feff}', "");
    for (number, line) in (1..).zip(form.split(['\n', '\r'])) {
        let text = match heading(line) {
            _ if is_comment(line) => continue,
            Some((None, _)) => return Err((number, BadLine::UnknownQuestion)),
            Some((Some(question), rest)) => {
                if entries.iter().any(|entry| entry.question == question) {
                    return Err((number, BadLine::Repeated));
                }
                entries.push(Entry { question, line: number, typed: String::new() });
                rest.trim_start_matches([':', ' '])
            }
            None => line.strip_prefix('\\').filter(|rest| is_special(rest)).unwrap_or(line),
        };
        match entries.last_mut() {
            Some(entry) => entry.typed.extend([text.trim_end(), "\n"]),
            None if text.trim().is_empty() => {}
            None => return Err((number, BadLine::BeforeAnyQuestion)),
        }
    }
    entries.iter_mut().for_each(|entry| entry.typed = entry.typed.trim().to_owned());
    Ok(entries)
}

fn is_special(line: &str) -> bool {
    let line = line.trim_start_matches('\\');
    is_comment(line) || heading(line).is_some()
}

/// `#123`, as tickets are numbered, is text.
fn is_comment(line: &str) -> bool {
    line.trim_start()
        .strip_prefix('#')
        .is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
}

/// The question, unless it is misspelt, and the rest of the line. A mask such as `[CPF]` is text.
fn heading(line: &str) -> Option<(Option<Question>, &str)> {
    let (key, rest) = line.trim().strip_prefix('[')?.split_once(']')?;
    let question = Question::with_key(&key.trim().to_lowercase());
    let is_like_a_key = rest.is_empty() && !key.contains(' ') && key.contains(char::is_lowercase);
    (question.is_some() || is_like_a_key).then_some((question, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_answer_comes_back_from_its_form() {
        let mut random = fastrand::Rng::with_seed(10);
        let pieces =
            ["\n", "\n", "# ", "#", "[risks]", "[x]", "[CPF]", "\\", "ação", "“a”", "=", " b"];
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let text =
                text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim().to_owned();
            let answers = Answers { description: Some(text.clone()), ..Answers::default() };
            let entries = read(&write(&answers, Language::Portuguese)).unwrap();
            assert_eq!(entries.len(), Question::ALL.len());
            for entry in entries {
                assert_eq!(
                    entry.typed,
                    if entry.question == Question::Description { &text } else { "" }
                );
            }
        }
    }
}
