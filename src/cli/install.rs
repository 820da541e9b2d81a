//! `standin install` and `standin uninstall`: show the change, ask, and make it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use crate::Kind;
use crate::detect::{self, Detector, Settings};
use crate::install::{Client, Configuration, Folders, Obstacle, Server, State, Wrapping};
use crate::policy::project_root;

/// Wrap the servers in your MCP clients' configurations, after showing the change
#[derive(clap::Args)]
#[command(after_help = INSTALL_EXAMPLES)]
pub struct Install {
    #[command(flatten)]
    choice: Choice,
    /// Pin the servers to this scope [default: its project's, for a project's server]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    scope: Option<String>,
}

/// Undo what `standin install` changed, and nothing else
#[derive(clap::Args)]
#[command(after_help = UNINSTALL_EXAMPLES)]
pub struct Uninstall {
    #[command(flatten)]
    choice: Choice,
}

pub fn install(Install { choice, scope }: Install) -> Result<ExitCode> {
    let program = std::env::current_exe().context("cannot find standin's own path")?;
    let path = program.to_str().context("standin's own path is not UTF-8")?;
    let is_on_path = is_on_path(&program);
    choice.run(Direction::Wrap, &|configuration, server| {
        let root = server.project.as_deref().map(project_root);
        let scope = scope.clone().or(root.map(|root| root.to_string_lossy().into_owned()));
        // A project's file is shared between machines. A desktop client may have no PATH to speak of.
        let program = if is_on_path && root.is_some() { "standin" } else { path };
        configuration.wrap(server, &Wrapping { program: program.to_owned(), scope })
    })
}

pub fn uninstall(Uninstall { choice }: Uninstall) -> Result<ExitCode> {
    choice.run(Direction::Unwrap, &Configuration::unwrap)
}

pub fn folders() -> Result<Folders> {
    Folders::from_env().context("cannot find the home folder or the working directory")
}

/// A file's path and its client.
pub fn title(path: &Path) -> String {
    let client = Client::of(path).map(|client| format!(" ({client})"));
    format!("{}{}", path.display(), client.unwrap_or_default())
}

/// A server's name and any project that it is listed under, with nothing in it that a terminal would act on.
pub fn name(server: &Server) -> String {
    let project = server.listed_under().map(|project| format!(" (in {project})"));
    printable(&(server.name.clone() + &project.unwrap_or_default()))
}

#[derive(clap::Args)]
struct Choice {
    /// A configuration file [default: those of this project and of this user]
    file: Option<PathBuf>,
    /// Only the server of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    server: Vec<String>,
    /// Only this client's files; may be repeated
    #[arg(long, value_enum, conflicts_with = "file")]
    client: Vec<Client>,
    /// Make the change without asking
    #[arg(long, short)]
    yes: bool,
    /// Show the change, and write nothing
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Wrap,
    Unwrap,
}

type Edit<'a> = &'a dyn Fn(&mut Configuration, &Server) -> Result<Server, Obstacle>;

/// The servers that can be edited, by file.
#[derive(Default)]
struct Plan {
    changes: Vec<(PathBuf, Server)>,
    /// Those that were looked at.
    names: Vec<String>,
    /// A file could not be read or written, or a server that was asked for cannot be edited.
    has_failed: bool,
}

impl Choice {
    fn run(&self, direction: Direction, edit: Edit<'_>) -> Result<ExitCode> {
        let folders = folders()?;
        let mut plan = self.show(&folders, direction, edit)?;
        if let Some(unknown) = self.server.iter().find(|name| !plan.names.contains(name)) {
            bail!("no server is named {unknown:?}");
        }
        let verb = if direction == Direction::Wrap { "Wrap" } else { "Unwrap" };
        if plan.names.is_empty() && !plan.has_failed {
            writeln!(
                io::stdout(),
                "No MCP servers were found. To name a file: standin {} FILE",
                if direction == Direction::Wrap { "install" } else { "uninstall" }
            )?;
        } else if plan.changes.is_empty() || self.dry_run {
            writeln!(io::stdout(), "Nothing was changed.")?;
        } else {
            if !self.yes && !ask(verb, &mut plan.changes)? {
                writeln!(io::stdout(), "Nothing was changed.")?;
                return Ok(ExitCode::FAILURE);
            }
            let done = plan.apply(&folders, edit);
            let servers = if done == 1 { "server" } else { "servers" };
            writeln!(io::stdout(), "{verb}ped {done} {servers}.")?;
            if done > 0 {
                writeln!(
                    io::stdout(),
                    "Restart the client for it to take effect, and check with `standin doctor`."
                )?;
            }
        }
        Ok(if plan.has_failed { ExitCode::from(2) } else { ExitCode::SUCCESS })
    }

    fn show(&self, folders: &Folders, direction: Direction, edit: Edit<'_>) -> Result<Plan> {
        let mut files = self.file.clone().map_or_else(|| folders.files(), |file| vec![file]);
        files.retain(|file| {
            self.client.is_empty() || Client::of(file).is_some_and(|it| self.client.contains(&it))
        });
        let secrets =
            Detector::new(&Settings { kinds: vec![Kind::SECRET], ..Settings::default() })?;
        let (mut plan, mut out) = (Plan::default(), io::stdout());
        for file in files {
            let Some(mut configuration) = plan.note(Configuration::read(&file, folders)) else {
                continue;
            };
            let mut servers = configuration.servers();
            servers.retain(|server| self.server.is_empty() || self.server.contains(&server.name));
            if !servers.is_empty() {
                writeln!(out, "{}", title(&file))?;
            }
            for server in servers {
                plan.names.push(server.name.clone());
                let outcome = match (direction, server.state) {
                    (Direction::Wrap, State::Open) | (Direction::Unwrap, State::Installed) => {
                        edit(&mut configuration, &server).map_err(Some)
                    }
                    (Direction::Wrap, State::Blocked(obstacle)) => Err(Some(obstacle)),
                    _ => Err(None),
                };
                match outcome {
                    Ok(edited) => {
                        writeln!(out, "  {}. {}", plan.changes.len() + 1, name(&server))?;
                        writeln!(out, "     - {}", command_line(&server, &secrets)?)?;
                        writeln!(out, "     + {}", command_line(&edited, &secrets)?)?;
                        if direction == Direction::Wrap && server.is_remote() {
                            writeln!(
                                out,
                                "       If you sign in to it through a browser, leave it out: standin sends only headers."
                            )?;
                        }
                        plan.changes.push((file.clone(), server));
                    }
                    Err(Some(obstacle)) => {
                        plan.has_failed |=
                            !self.server.is_empty() || direction == Direction::Unwrap;
                        writeln!(out, "  {}: left as it is, since {obstacle}", name(&server))?;
                    }
                    Err(None) => writeln!(
                        out,
                        "  {}: {}",
                        name(&server),
                        match server.state {
                            State::Installed => "already wrapped",
                            State::ByHand => "runs standin, and was set up by hand",
                            State::Open | State::Blocked(_) => "not wrapped",
                        }
                    )?,
                }
            }
        }
        Ok(plan)
    }
}

impl Plan {
    /// Reads each file again, since a client may have written it while the question was open.
    fn apply(&mut self, folders: &Folders, edit: Edit<'_>) -> usize {
        let changes = std::mem::take(&mut self.changes);
        let apply = |changes: &[(PathBuf, Server)]| -> Result<usize> {
            let mut configuration = Configuration::read(&changes[0].0, folders)?;
            for (file, server) in changes {
                let failure =
                    || format!("{} is unchanged, because of {}", file.display(), name(server));
                edit(&mut configuration, server).with_context(failure)?;
            }
            configuration.save()?;
            Ok(changes.len())
        };
        changes.chunk_by(|a, b| a.0 == b.0).filter_map(|changes| self.note(apply(changes))).sum()
    }

    /// One bad file does not keep the others from being edited.
    fn note<T>(&mut self, result: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        self.has_failed |= result.is_err();
        result.map_err(|error| super::say(format_args!("{:#}", error.into()))).ok()
    }
}

/// Keeps the changes that the user picks, and says whether there are any.
fn ask(verb: &str, changes: &mut Vec<(PathBuf, Server)>) -> Result<bool> {
    write!(io::stdout(), "\n{verb} these? Answer y, n, or the numbers or names of some: ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        writeln!(io::stdout())?;
        bail!("there was no answer, so nothing was changed; in a script, pass --yes");
    }
    let is_name = changes.iter().any(|(_, server)| server.name == answer.trim());
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => return Ok(true),
        "a" | "all" if !is_name => return Ok(true),
        "" | "n" | "no" => return Ok(false),
        _ => {}
    }
    let picks: Vec<_> =
        answer.split([' ', ',']).map(str::trim).filter(|pick| !pick.is_empty()).collect();
    let picked =
        |pick: &str, index: usize| pick == changes[index].1.name || pick.parse() == Ok(index + 1);
    if let Some(unknown) =
        picks.iter().find(|pick| !(0..changes.len()).any(|index| picked(pick, index)))
    {
        bail!("{unknown:?} is not in the list, so nothing was changed");
    }
    let kept = (0..changes.len()).filter(|&index| picks.iter().any(|pick| picked(pick, index)));
    *changes = kept.map(|index| changes[index].clone()).collect();
    Ok(!changes.is_empty())
}

/// The terminal may be an agent's, so credentials in the arguments are not shown.
fn command_line(server: &Server, secrets: &Detector) -> Result<String> {
    let quoted = |word: &String| match word.is_empty() || word.contains(char::is_whitespace) {
        true => format!("'{word}'"),
        false => word.clone(),
    };
    let mut line = server.words.iter().map(quoted).collect::<Vec<_>>().join(" ");
    for finding in secrets.scan(&line, &detect::Context::default())?.into_iter().rev() {
        line.replace_range(finding.range, "…");
    }
    Ok(printable(&line))
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Whether the word `standin` starts this very program.
fn is_on_path(program: &Path) -> bool {
    let first = which::which("standin").ok().and_then(|first| first.canonicalize().ok());
    first.is_some() && first == program.canonicalize().ok()
}

const INSTALL_EXAMPLES: &str = "\
It knows Claude Code, Claude Desktop, Cursor, VS Code, Codex and Gemini CLI.

Examples:
  standin install                             find every server, show the change and ask
  standin install --client cursor --dry-run
  standin install .mcp.json --server crm --yes";

const UNINSTALL_EXAMPLES: &str = "\
The vault and the audit log are kept.

Examples:
  standin uninstall
  standin uninstall .mcp.json --server crm --yes";
