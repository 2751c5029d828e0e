//! The commands in a block of shell, and the output shown for them.

use crate::page::Block;

/// What somebody would type before pressing Enter for the last time.
pub struct Example {
    pub typed: String,
    /// Empty if none is shown. A line of `…` stands for any lines.
    pub shown: Vec<String>,
}

/// In a `console` block, commands follow a `$` and the rest is their output.
pub fn examples(block: &Block) -> Vec<Example> {
    let prompt = match &*block.language {
        "sh" => "",
        "console" => "$ ",
        _ => return Vec::new(),
    };
    let mut examples = Vec::<Example>::new();
    for line in block.text.lines() {
        match (examples.last_mut(), line.strip_prefix(prompt)) {
            (Some(last), _) if last.goes_on() => last.typed += &format!("\n{line}"),
            (_, Some(typed)) if typed.is_empty() || typed.starts_with('#') => {}
            (_, Some(typed)) => examples.push(Example { typed: typed.into(), shown: Vec::new() }),
            (last, None) => last.expect(&block.place).shown.push(line.into()),
        }
    }
    examples
}

impl Example {
    /// As in `# exits 1`.
    pub fn exit_code(&self) -> Option<i32> {
        let (_, comment) = self.typed.split_once(" # ")?;
        let (_, rest) = comment.split_once("exits ").or(comment.split_once("sai com "))?;
        rest.get(..1)?.parse().ok()
    }

    pub fn is_shown(&self, output: &str) -> bool {
        let lines: Vec<_> = output.trim_end().lines().map(str::trim_end).collect();
        self.shown.is_empty() || fits(&self.shown, &lines)
    }

    fn goes_on(&self) -> bool {
        match self.typed.lines().next().and_then(|first| first.split_once("<<")) {
            Some((_, mark)) => self.typed.lines().last() != Some(mark.trim_matches(['\'', ' '])),
            None => shlex::split(&self.typed).is_none(),
        }
    }
}

/// Each command's words, without its redirections and the variables set before it.
pub fn commands(typed: &str) -> Vec<Vec<String>> {
    let line = typed.split("<<").next().unwrap().replace("\\\n", " ");
    let words = shlex::split(&line).unwrap_or_else(|| panic!("an unclosed quote in {typed}"));
    let commands = words.split(|word| ["|", "||", "&&", ";", "&"].contains(&&**word));
    let plain = commands.map(|words| {
        let words = words.iter().skip_while(|word| word.contains('='));
        let is_redirection = |word: &str| word.trim_start_matches('2').starts_with(['<', '>']);
        words.take_while(|word| !is_redirection(word)).cloned().collect::<Vec<_>>()
    });
    plain.filter(|words| !words.is_empty()).collect()
}

/// What `sigilo` is given, if the command runs it, as itself or under sudo.
pub fn sigilo_arguments(mut words: &[String]) -> Option<&[String]> {
    loop {
        let (first, rest) = words.split_first()?;
        words = match &**first {
            "sigilo" => return Some(rest),
            "sudo" | "-E" | "env" => rest,
            "-u" => rest.get(1..)?,
            word if word.contains('=') => rest,
            _ => return None,
        };
    }
}

fn fits(shown: &[String], lines: &[&str]) -> bool {
    match shown.split_first() {
        None => lines.is_empty(),
        Some((first, rest)) if first == "…" => {
            (0..=lines.len()).any(|at| fits(rest, &lines[at..]))
        }
        Some((first, rest)) => lines.first() == Some(&&**first) && fits(rest, &lines[1..]),
    }
}

#[test]
fn only_an_ellipsis_lets_output_differ() {
    let example = Example { typed: "x".into(), shown: ["a", "…", "d"].map(String::from).into() };
    let outputs = ["a\nd\n", "a\nb\nc\nd", "a\nb", "z\na\nd", "a\nd\ne"];
    assert_eq!(outputs.map(|output| example.is_shown(output)), [true, true, false, false, false]);
}
