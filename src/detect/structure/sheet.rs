//! Where every reader puts what it finds: values, each in the column of its label.
//!
//! Columns form a tree, so that `name` under `customers` is apart from `name` under `products`, and
//! a column's neighbours are the other children of its parent. Values wait until their column can
//! be judged as a whole. They are judged in batches, so that a huge table is never held twice.

use std::ops::Range;

use foldhash::HashMap;

use super::judge::{self, Judgement, Setting};
use super::label::{Label, Labels, Meaning, Subject};
use super::value::{Form, Value};
use super::verdict;
use crate::detect::Field;

/// The values of one text, by column.
pub struct Sheet<'a> {
    pub text: &'a str,
    pub labels: &'a Labels,
    /// How many more levels of records within strings are read.
    depth: u8,
    columns: Vec<Column>,
    by_label: HashMap<(ColumnId, &'a str), ColumnId>,
    records: HashMap<(ColumnId, &'a str), ColumnId>,
    last_row: ColumnId,
    waiting: Vec<Waiting>,
    /// The columns that have values waiting.
    touched: Vec<ColumnId>,
    fields: Vec<Field>,
}

/// One column of a [`Sheet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(u32);

impl ColumnId {
    /// The parent of all that is in no record.
    pub const ROOT: Self = Self(0);
    /// Takes strings that have no label and no like. They are only searched for records.
    pub const LOOSE: Self = Self(1);
    /// Takes the cells of headers, so that no one is guessed in them.
    pub const LABELS: Self = Self(2);
}

impl<'a> Sheet<'a> {
    pub fn new(text: &'a str, labels: &'a Labels, depth: u8) -> Self {
        let mut columns = Vec::with_capacity((text.len() / 32).clamp(8, 200));
        columns.extend(
            [Meaning::Unknown, Meaning::Text, Meaning::Thing]
                .map(|meaning| Column::new(ColumnId::ROOT, Label { meaning, ..Label::UNKNOWN })),
        );
        Self {
            text,
            labels,
            depth,
            columns,
            by_label: HashMap::with_capacity_and_hasher(
                (text.len() / 32).min(200),
                Default::default(),
            ),
            records: HashMap::default(),
            last_row: ColumnId::LOOSE,
            touched: Vec::with_capacity((text.len() / 32).min(200)),
            waiting: Vec::with_capacity((text.len() / 16).min(BATCH)),
            fields: Vec::with_capacity((text.len() / 24).min(BATCH)),
        }
    }

    /// The column of a key. An index, or a word such as `value`, leads to its parent's.
    pub fn column(&mut self, parent: ColumnId, key: &'a str) -> ColumnId {
        if let Some(&column) = self.by_label.get(&(parent, key)) {
            return column;
        }
        if key.bytes().all(|byte| byte.is_ascii_digit()) {
            return parent;
        }
        let label = self.labels.read(key);
        let is_crowded =
            self.at(parent).children >= MOST_KEYS || self.columns.len() >= MOST_COLUMNS;
        let column = match label.meaning {
            Meaning::Neutral if self.meaning(parent).is_sensitive() => parent,
            // Such keys are data, and there may be millions.
            Meaning::Unknown if is_crowded => return parent,
            _ => self.add(parent, label),
        };
        self.by_label.insert((parent, key), column);
        column
    }

    /// The parent of the fields of a type, a call or a section. It says whose they are, but not what.
    pub fn record(&mut self, parent: ColumnId, name: &'a str) -> ColumnId {
        if let Some(&column) = self.records.get(&(parent, name)) {
            return column;
        }
        if self.columns.len() >= MOST_COLUMNS {
            return ColumnId::ROOT;
        }
        let column = self.add_subject(self.labels.read(name).meaning);
        self.records.insert((parent, name), column);
        column
    }

    /// The parent of the columns of a new table.
    pub fn add_table(&mut self, parent: ColumnId) -> ColumnId {
        self.add_subject(self.meaning(parent))
    }

    /// The column of a row in a transposed table. A row without a label goes on with the one above.
    pub fn row(&mut self, table: ColumnId, label: Value) -> ColumnId {
        if !label.is_empty() {
            self.last_row = self.column(table, label.raw(self.text));
        }
        self.last_row
    }

    /// Whether a column is the latest, and has no values or children yet.
    pub fn is_new(&self, column: ColumnId) -> bool {
        column.0 as usize + 1 == self.columns.len() && self.at(column).count == 0
    }

    /// A new column, which no key leads to.
    pub fn add(&mut self, parent: ColumnId, label: Label) -> ColumnId {
        let column = ColumnId(self.columns.len() as u32);
        self.columns.push(Column::new(parent, Label::UNKNOWN));
        let is_first = self.at(parent).children == 0;
        self.at_mut(parent).children += 1;
        self.relabel(column, label);
        if is_first {
            self.hint(parent, label.identifies);
        }
        column
    }

    /// Labels a column whose header came after its values.
    pub fn relabel(&mut self, column: ColumnId, label: Label) {
        self.at_mut(column).label = label;
        self.hint(self.parent(column), label.hint);
    }

    /// Offers a key as a value too: the keys of one record may be people.
    pub fn push_key(&mut self, parent: ColumnId, key: Range<usize>) {
        if !self.text[key.clone()]
            .starts_with(|letter: char| letter.is_alphabetic() && !letter.is_lowercase())
        {
            return;
        }
        let keys = match self.at(parent).keys {
            Some(keys) => keys,
            None => self.add(ColumnId::LOOSE, Label::UNKNOWN),
        };
        self.at_mut(parent).keys = Some(keys);
        self.push(keys, Value::new(key, Form::Quoted));
    }

    #[inline]
    pub fn push(&mut self, column: ColumnId, value: Value) {
        // One character, or a few digits, is nothing of anyone's unless its label says so.
        let bytes = &self.text.as_bytes()[value.range()];
        let is_small = bytes.len() < 2
            || bytes.len() < 5 && bytes[0].is_ascii_digit()
            || matches!(bytes, b"true" | b"false");
        if is_small && (bytes.is_empty() || !self.meaning(column).is_sensitive()) {
            return;
        }
        let index = self.waiting.len() as u32;
        let held = self.at_mut(column);
        let previous = std::mem::replace(&mut held.last, index);
        held.count += 1;
        if previous == NONE {
            self.touched.push(column);
        }
        self.waiting.push(Waiting { value, column, previous });
        if self.waiting.len() == BATCH {
            self.settle();
        }
    }

    pub fn meaning(&self, column: ColumnId) -> Meaning {
        self.at(column).label.meaning
    }

    pub fn is_exact(&self, column: ColumnId) -> bool {
        self.at(column).label.is_exact
    }

    pub fn parent(&self, column: ColumnId) -> ColumnId {
        self.at(column).parent
    }

    /// The verdicts, sorted and disjoint.
    pub fn finish(mut self) -> Vec<Field> {
        self.settle();
        let mut fields = self.fields;
        if !fields.is_sorted_by_key(|field| field.range.start) {
            fields.sort_unstable_by_key(|field| field.range.start);
        }
        fields.retain(|field| !field.range.is_empty());
        fields.dedup_by(|next, kept| next.range.start < kept.range.end);
        fields
    }

    fn add_subject(&mut self, meaning: Meaning) -> ColumnId {
        let meaning = match meaning {
            Meaning::Likely | Meaning::Party => Meaning::Party,
            Meaning::Thing => Meaning::Thing,
            _ => Meaning::Unknown,
        };
        self.add(ColumnId::LOOSE, Label { meaning, ..Label::UNKNOWN })
    }

    /// Judges the columns that have values waiting, and gives each value its verdict.
    fn settle(&mut self) {
        let mut waiting = std::mem::take(&mut self.waiting);
        let touched = std::mem::take(&mut self.touched);
        let mut sample = Vec::with_capacity(SAMPLE.min(waiting.len()));
        // A column of addresses tells on its neighbours, and then a column of people does.
        for round in judge::ROUNDS {
            for &column in &touched {
                if column != ColumnId::LOOSE
                    && self.at(column).is_open()
                    && round.takes(self.meaning(column))
                {
                    let setting = self.setting(column);
                    self.sample(column, &waiting, &mut sample);
                    if let Some(judgement) = round.judge(self.text, setting, &sample) {
                        self.decide(column, judgement);
                    }
                }
            }
        }
        for cell in &waiting {
            let judgement = self.at(cell.column).judgement.unwrap_or(Judgement::Open);
            self.give(judgement, cell.value);
        }
        for column in touched {
            let column = self.at_mut(column);
            (column.last, column.count) = (NONE, 0);
            // Further values may yet show a column to be people, but never that it is not.
            column.judgement = column.judgement.filter(|judgement| judgement.hides());
        }
        waiting.clear();
        self.waiting = waiting;
    }

    fn decide(&mut self, column: ColumnId, judgement: Judgement) {
        self.at_mut(column).judgement = Some(judgement);
        if matches!(judgement, Judgement::Alike(_) | Judgement::People) {
            let parent = self.parent(column);
            self.hint(parent, Some(Subject::People).filter(|_| parent != ColumnId::LOOSE));
        }
    }

    fn give(&mut self, judgement: Judgement, value: Value) {
        let is_whole = verdict::give(self.text, judgement, value, &mut self.fields);
        if !is_whole && self.depth > 0 {
            super::read_within(self.text, value, self.labels, self.depth - 1, &mut self.fields);
        }
    }

    /// Takes values from all over a column.
    fn sample(&self, column: ColumnId, waiting: &[Waiting], sample: &mut Vec<Value>) {
        let column = self.at(column);
        let previous = |cell: &&Waiting| waiting.get(cell.previous as usize);
        let cells = std::iter::successors(waiting.get(column.last as usize), previous);
        let values = cells.map(|cell| cell.value);
        sample.clear();
        sample.extend(values.step_by((column.count as usize / SAMPLE).max(1)).take(SAMPLE));
    }

    fn setting(&self, column: ColumnId) -> Setting {
        let parent = self.at(self.parent(column));
        let subject = match parent.label.meaning {
            Meaning::Person | Meaning::Likely | Meaning::Party => Some(Subject::People),
            Meaning::Thing => Some(Subject::Things),
            _ => parent.label.hint.filter(|&hint| hint == Subject::Things),
        };
        Setting {
            meaning: self.meaning(column),
            above: parent.label.meaning,
            for_people: parent
                .for_people
                .saturating_add(u8::from(subject == Some(Subject::People))),
            for_things: parent
                .for_things
                .saturating_add(u8::from(subject == Some(Subject::Things))),
        }
    }

    fn hint(&mut self, parent: ColumnId, hint: Option<Subject>) {
        let parent = self.at_mut(parent);
        match hint {
            Some(Subject::People) => parent.for_people = parent.for_people.saturating_add(1),
            Some(Subject::Things) => parent.for_things = parent.for_things.saturating_add(1),
            None => {}
        }
    }

    fn at(&self, column: ColumnId) -> &Column {
        &self.columns[column.0 as usize]
    }

    fn at_mut(&mut self, column: ColumnId) -> &mut Column {
        &mut self.columns[column.0 as usize]
    }
}

struct Column {
    parent: ColumnId,
    label: Label,
    children: u32,
    /// The column that its children's keys go to.
    keys: Option<ColumnId>,
    /// How many of its children say that it holds people, and how many that it does not.
    for_people: u8,
    for_things: u8,
    /// The latest of its waiting values, which leads to the others.
    last: u32,
    count: u32,
    judgement: Option<Judgement>,
}

impl Column {
    fn new(parent: ColumnId, label: Label) -> Self {
        Self {
            parent,
            label,
            children: 0,
            keys: None,
            for_people: 0,
            for_things: 0,
            last: NONE,
            count: 0,
            judgement: None,
        }
    }

    fn is_open(&self) -> bool {
        self.judgement.is_none()
    }
}

struct Waiting {
    value: Value,
    column: ColumnId,
    previous: u32,
}

const NONE: u32 = u32::MAX;
const BATCH: usize = 1 << 16;
const SAMPLE: usize = 24;
const MOST_KEYS: u32 = 512;
const MOST_COLUMNS: usize = 1 << 16;
