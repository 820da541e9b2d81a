//! The numbering plans of all regions, from libphonenumber's data in `rules/phones.tsv`.
//!
//! The library's Rust ports take 16 ms or more to start and microseconds for each number. Here a
//! plan costs nothing until a number needs its pattern, and most numbers need only its lengths.

use std::ops::RangeInclusive;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

/// How one region numbers its telephones.
#[derive(Debug)]
pub struct Plan {
    pub calling_code: &'static str,
    region: &'static str,
    /// What is dialled before a number from inside the region, often `0`.
    pub trunk_prefix: &'static str,
    /// One bit for each possible count of digits.
    lengths: u32,
    pattern: Pattern,
    layouts: OnceLock<Vec<Layout>>,
    layout_source: &'static str,
}

impl Plan {
    /// The plan of a region, by its two-letter code in either case.
    pub fn of_region(region: &str) -> Option<&'static Self> {
        PLANS.iter().find(|plan| region.len() == 2 && plan.region.eq_ignore_ascii_case(region))
    }

    /// The plans that share the calling code that these digits start with, the main one first.
    pub fn of_number(digits: &[u8]) -> &'static [Self] {
        // No code is the start of another, so the last one that sorts before the digits is theirs.
        let end = PLANS.partition_point(|plan| plan.calling_code.as_bytes() <= digits);
        let has_code = |plan: &&Self| digits.starts_with(plan.calling_code.as_bytes());
        &PLANS[end - PLANS[..end].iter().rev().take_while(has_code).count()..end]
    }

    /// The digits without their trunk prefix, if a number here can be that long.
    pub fn significant<'a>(&self, digits: &'a [u8]) -> Option<&'a [u8]> {
        let is_possible =
            |digits: &&[u8]| digits.len() < 32 && self.lengths >> digits.len() & 1 == 1;
        let stripped = digits.strip_prefix(self.trunk_prefix.as_bytes());
        let whole = Some(digits).filter(is_possible);
        match self.trunk_prefix {
            "0" => stripped.filter(is_possible).or(whole),
            // Russia's 8 and the 1 of North America can also open a number.
            _ => whole.or(stripped.filter(is_possible)),
        }
    }

    /// Whether significant digits have the form of a number here.
    pub fn allows(&self, significant: &[u8]) -> bool {
        self.pattern.is_match(significant, "$")
    }

    /// Whether significant digits are written here in groups of these sizes.
    pub fn groups_as(&self, significant: &[u8], sizes: &[usize]) -> bool {
        let layouts = self
            .layouts
            .get_or_init(|| self.layout_source.split(' ').filter_map(Layout::parse).collect());
        layouts.iter().any(|layout| {
            layout.sizes.len() == sizes.len()
                && layout.sizes.iter().zip(sizes).all(|(allowed, size)| allowed.contains(size))
                && layout.leading_digits.is_match(significant, "")
        })
    }

    fn parse(line: &'static str) -> Option<Self> {
        let mut cells = line.split('\t');
        Some(Self {
            calling_code: cells.next()?,
            region: cells.next()?,
            trunk_prefix: cells.next()?,
            lengths: cells.next()?.split(',').flat_map(str::parse::<u32>).map(|n| 1 << n).sum(),
            pattern: Pattern::new(cells.next()?),
            layouts: OnceLock::new(),
            layout_source: cells.next()?,
        })
    }
}

#[derive(Debug)]
struct Layout {
    leading_digits: Pattern,
    sizes: Vec<RangeInclusive<usize>>,
}

impl Layout {
    fn parse(source: &'static str) -> Option<Self> {
        let (leading_digits, sizes) = source.split_once('=')?;
        let size = |size: &str| {
            let (least, most) = size.split_once('-').unwrap_or((size, size));
            Some(least.parse().ok()?..=most.parse().ok()?)
        };
        let sizes = sizes.split(',').map(size).collect::<Option<_>>()?;
        Some(Self { leading_digits: Pattern::new(leading_digits), sizes })
    }
}

/// A pattern of digits, compiled when it is first used.
#[derive(Debug)]
struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn is_match(&self, digits: &[u8], anchor: &str) -> bool {
        let compile = || {
            let mut builder = RegexBuilder::new(&format!("^(?:{}){anchor}", self.source));
            builder.unicode(false).build().expect("a fixed pattern, which the tests compile")
        };
        self.compiled.get_or_init(compile).is_match(digits)
    }
}

static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| {
    let lines = include_str!("../../../rules/phones.tsv").lines();
    let mut plans: Vec<_> = lines.filter_map(Plan::parse).collect();
    plans.sort_by_key(|plan| plan.calling_code);
    plans
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_plan_compiles_and_is_found_by_its_code() {
        assert!(PLANS.len() > 240);
        for plan in PLANS.iter() {
            let number = format!("{}5550132", plan.calling_code);
            assert!(Plan::of_number(number.as_bytes()).iter().any(|p| p.region == plan.region));
            assert!(!plan.allows(b""));
            for layout in plan.layout_source.split(' ').filter(|source| !source.is_empty()) {
                Layout::parse(layout).unwrap().leading_digits.is_match(b"", "");
            }
        }
        assert_eq!(Plan::of_number(b"14155550132")[0].region, "US");
        assert!(Plan::of_number(b"99912345678").is_empty());
    }
}
