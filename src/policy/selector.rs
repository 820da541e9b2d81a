//! Which servers, tools and arguments a rule is about.

/// Where a message comes from or goes to. The tool is empty for what belongs to none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Route<'a> {
    pub server: &'a str,
    pub tool: &'a str,
}

/// Patterns in which `*` stands for any text and letter case is ignored. An empty list matches all.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub servers: Vec<String>,
    pub tools: Vec<String>,
    /// Dotted paths, without array indexes.
    pub arguments: Vec<String>,
}

impl Selector {
    pub fn matches(&self, route: Route) -> bool {
        let any = |patterns: &[String], name| {
            patterns.is_empty() || patterns.iter().any(|pattern| glob(pattern, name))
        };
        any(&self.servers, route.server) && any(&self.tools, route.tool)
    }

    /// Whether `argument` is one that this names, or lies inside one.
    pub fn covers(&self, route: Route, argument: &[&str]) -> bool {
        let starts = |path: &String| {
            let is_index = |key: &&&str| key.bytes().all(|byte| byte.is_ascii_digit());
            let mut keys = argument.iter().filter(|key| !is_index(key)).flat_map(|k| k.split('.'));
            path.split('.').all(|pattern| keys.next().is_some_and(|key| glob(pattern, key)))
        };
        self.matches(route) && (self.arguments.is_empty() || self.arguments.iter().any(starts))
    }

    /// Like [`Selector::covers`], at any depth: a ban on `body` holds for `message.body`.
    pub fn reaches(&self, route: Route, argument: &[&str]) -> bool {
        (0..argument.len().max(1)).any(|depth| self.covers(route, &argument[depth..]))
    }

    /// Routes that this matches, to compare what other layers say of them.
    pub fn samples(&self) -> impl Iterator<Item = Route<'_>> {
        let tools = |server| or_empty(&self.tools).map(move |tool| Route { server, tool });
        or_empty(&self.servers).flat_map(tools)
    }
}

pub fn or_empty(patterns: &[String]) -> impl Iterator<Item = &str> {
    patterns.iter().map(String::as_str).chain(patterns.is_empty().then_some(""))
}

fn glob(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern.eq_ignore_ascii_case(name);
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let name = name.to_ascii_lowercase();
    let inside = name.strip_prefix(&first.to_ascii_lowercase());
    let inside = inside.and_then(|name| name.strip_suffix(&last.to_ascii_lowercase()));
    let after =
        |name: &str, part: &str| name.find(&part.to_ascii_lowercase()).map(|at| at + part.len());
    inside.is_some_and(|inside| {
        middle.split('*').try_fold(inside, |name, part| Some(&name[after(name, part)?..])).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name) in [("*", ""), ("web_*", "Web_Search"), ("*a*b*", "cab"), ("a*a", "aa")]
        {
            assert!(glob(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("web", "web_search"), ("*a*b*", "ba"), ("a*a", "a"), ("é*", "e")]
        {
            assert!(!glob(pattern, name), "{pattern} {name}");
        }
    }

    #[test]
    fn an_argument_takes_in_what_is_inside_it() {
        let selector = Selector { arguments: vec!["message.to".into()], ..Selector::default() };
        let route = Route::default();
        assert!(selector.covers(route, &["message", "0", "to", "address"]));
        assert!(!selector.covers(route, &["message"]));
        assert!(!selector.covers(route, &["draft", "message", "to"]));
        assert!(selector.reaches(route, &["draft", "message", "to"]));
    }
}
