//! Where each client keeps its list of servers.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use crate::policy::project_root;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(name = "vscode")]
    VsCode,
    Codex,
    Gemini,
}

impl Client {
    /// The client that a file is for, by its name and its folder's.
    pub fn of(path: &Path) -> Option<Self> {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        match (folder.to_str()?, path.file_name()?.to_str()?) {
            (_, ".mcp.json" | ".claude.json") => Some(Self::ClaudeCode),
            (_, "claude_desktop_config.json") => Some(Self::ClaudeDesktop),
            (".cursor", _) => Some(Self::Cursor),
            (".gemini", _) => Some(Self::Gemini),
            (".vscode" | "User" | ".copilot", _) => Some(Self::VsCode),
            (_, "config.toml") => Some(Self::Codex),
            _ => path.parent()?.parent()?.ends_with("User/profiles").then_some(Self::VsCode),
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        })
    }
}

/// The folders that configurations are looked for in.
pub struct Folders {
    pub home: PathBuf,
    /// `~/.config`, `~/Library/Application Support` or `%APPDATA%`.
    pub applications: PathBuf,
    pub claude: PathBuf,
    pub codex: PathBuf,
    pub working: PathBuf,
}

impl Folders {
    /// This user's, or `None` if there is no home or working directory.
    pub fn from_env() -> Option<Self> {
        let home = dirs::home_dir()?;
        let named = |variable| env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        Some(Self {
            applications: dirs::config_dir()?,
            claude: named("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.clone()),
            codex: named("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            working: env::current_dir().ok()?,
            home,
        })
    }

    /// The configuration files that exist, each once: the project's first, then the user's.
    pub fn files(&self) -> Vec<PathBuf> {
        let root = project_root(&self.working);
        let projects = self.working.ancestors().take_while(|folder| folder.starts_with(root));
        let of_projects = projects.flat_map(|folder| PROJECT_FILES.map(|file| folder.join(file)));
        let mut seen = Vec::new();
        let mut files: Vec<_> = of_projects.chain(self.user_files()).collect();
        files.retain(|file| match fs::canonicalize(file) {
            Ok(real) if !seen.contains(&real) => {
                seen.push(real);
                true
            }
            _ => false,
        });
        files
    }

    /// The project that a file belongs to, unless it is one of the user's own.
    pub(super) fn project_of(&self, file: &Path) -> Option<PathBuf> {
        let real = fs::canonicalize(file).ok()?;
        let is_this = |other: &PathBuf| fs::canonicalize(other).is_ok_and(|other| other == real);
        let is_users =
            file.ends_with(".claude.json") || file.ends_with("claude_desktop_config.json");
        if is_users || self.user_files().iter().any(is_this) {
            return None;
        }
        let mut folder = fs::canonicalize(self.working.join(file).parent()?).ok()?;
        if [".cursor", ".vscode", ".codex", ".gemini"].iter().any(|name| folder.ends_with(name)) {
            folder.pop();
        }
        // On Windows a canonical path has a prefix that a working directory does not.
        Some(
            folder
                .to_str()
                .and_then(|it| it.strip_prefix(r"\\?\"))
                .map_or(folder.clone(), Into::into),
        )
    }

    fn user_files(&self) -> Vec<PathBuf> {
        let mut files = vec![
            self.claude.join(".claude.json"),
            self.applications.join("Claude").join("claude_desktop_config.json"),
            self.home.join(".cursor").join("mcp.json"),
            self.codex.join("config.toml"),
            self.home.join(".gemini").join("settings.json"),
            self.home.join(".copilot").join("mcp-config.json"),
        ];
        for edition in ["Code", "Code - Insiders"] {
            let user = self.applications.join(edition).join("User");
            let profiles = fs::read_dir(user.join("profiles")).into_iter().flatten().flatten();
            let mut profiles: Vec<_> = profiles.map(|it| it.path().join("mcp.json")).collect();
            profiles.sort();
            files.extend(
                [user.join("mcp.json"), user.join("settings.json")].into_iter().chain(profiles),
            );
        }
        files
    }
}

const PROJECT_FILES: [&str; 5] = [
    ".mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".codex/config.toml",
    ".gemini/settings.json",
];
