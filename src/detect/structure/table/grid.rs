//! Rows of cells, from whichever reader: which of them are labels, and which values.

use crate::detect::names::likeness;
use crate::detect::structure::label::{Label, Labels, Meaning};
use crate::detect::structure::shape;
use crate::detect::structure::sheet::{ColumnId, Sheet};
use crate::detect::structure::value::{Form, Value};

/// One table. Its first rows are held back until they show where its labels are.
pub struct Grid {
    parent: ColumnId,
    width: usize,
    held: Vec<Value>,
    /// The labels that were given apart from the rows.
    names: Option<Vec<Label>>,
    layout: Option<Layout>,
}

enum Layout {
    /// The labels are above the values.
    Headed(Vec<ColumnId>),
    Unlabelled(Vec<ColumnId>),
    /// The first cell of each row labels the others. The columns are children of this one.
    Transposed(ColumnId),
}

impl Grid {
    pub fn new(parent: ColumnId, width: usize) -> Self {
        Self {
            parent,
            width,
            held: Vec::with_capacity(width.min(16) * 8),
            names: None,
            layout: None,
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn is_named(&self) -> bool {
        self.names.is_some()
    }

    pub fn is_named_so(&self, labels: &[Label]) -> bool {
        self.names.as_deref() == Some(labels)
    }

    /// Whether the labels are known to be above the values, or may yet prove to be.
    pub fn has_header(&self) -> bool {
        !matches!(self.layout, Some(Layout::Unlabelled(_) | Layout::Transposed(_)))
    }

    /// Gives the labels of the columns, before or after the rows.
    pub fn name(&mut self, sheet: &mut Sheet, labels: Vec<Label>) {
        if let Some(Layout::Unlabelled(columns)) = &self.layout {
            columns.iter().zip(&labels).for_each(|(&column, &label)| sheet.relabel(column, label));
        }
        self.names = Some(labels);
    }

    /// Takes a row. A short one is padded, and the cells that a long one has too many go unlabelled.
    pub fn push(&mut self, sheet: &mut Sheet, row: &[Value]) {
        let (row, excess) = row.split_at(row.len().min(self.width));
        excess.iter().for_each(|&value| sheet.push(ColumnId::LOOSE, value));
        match &self.layout {
            Some(layout) => layout.place(sheet, row),
            None => {
                let length = self.held.len() + self.width;
                self.held.extend(row);
                self.held.resize(length, Value::new(0..0, Form::Cell));
                if length == HELD_ROWS * self.width {
                    self.release(sheet);
                }
            }
        }
    }

    /// Ends this table and begins another of the same width.
    pub fn restart(&mut self, sheet: &mut Sheet) {
        std::mem::replace(self, Self::new(self.parent, self.width)).finish(sheet);
    }

    pub fn finish(mut self, sheet: &mut Sheet) {
        if !self.held.is_empty() {
            self.release(sheet);
        }
    }

    fn release(&mut self, sheet: &mut Sheet) {
        let held = std::mem::take(&mut self.held);
        let rows: Vec<_> = held.chunks(self.width).collect();
        // The corner above an index is empty.
        let filled = |row: &[Value]| 1 + row[1..].iter().filter(|cell| !cell.is_empty()).count();
        let fullest = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
        let titles = rows
            .iter()
            .position(|row| filled(row) * 2 >= fullest && filled(row) >= fullest.min(2))
            .unwrap_or(0);
        let found = if self.is_named() { None } else { header(sheet, rows[titles]) };
        let is_transposed = is_transposed(sheet, &rows, self.names.as_ref().or(found.as_ref()));
        if rows.len() == 1
            && !is_transposed
            && !self.is_named()
            && (self.width < 3 || found.is_some())
        {
            return held.iter().for_each(|&value| sheet.push(ColumnId::LOOSE, value));
        }
        let table = sheet.add_table(self.parent);
        let skipped = if found.is_some() && !is_transposed { titles + 1 } else { 0 };
        let mut columns =
            |labels: &[Label]| labels.iter().map(|&label| sheet.add(table, label)).collect();
        let layout = match self.names.as_ref().or(found.as_ref()) {
            _ if is_transposed => Layout::Transposed(table),
            Some(labels) => Layout::Headed(columns(labels)),
            None => Layout::Unlabelled(columns(&vec![Label::UNKNOWN; self.width])),
        };
        if skipped > 0 {
            let labels = rows[titles].iter().zip(found.iter().flatten());
            labels
                .filter(|(_, label)| label.is_exact)
                .for_each(|(&cell, _)| sheet.push(ColumnId::LABELS, cell));
        }
        rows[skipped..].iter().for_each(|row| layout.place(sheet, row));
        self.layout = Some(layout);
    }
}

impl Layout {
    fn place(&self, sheet: &mut Sheet, row: &[Value]) {
        match self {
            Self::Headed(columns) | Self::Unlabelled(columns) => {
                columns.iter().zip(row).for_each(|(&column, &value)| sheet.push(column, value));
            }
            Self::Transposed(table) => {
                let Some((label, values)) = row.split_first() else { return };
                // A schema has a row for each field, too.
                if values.iter().any(|value| shape::is_type(value.raw(sheet.text))) {
                    return;
                }
                let column = sheet.row(*table, *label);
                for &value in values {
                    let form = if value.form == Form::Cell { Form::Bare } else { value.form };
                    sheet.push(column, Value { form, ..value });
                }
            }
        }
    }
}

/// The labels in a row, if it is a header.
pub fn header(sheet: &Sheet, row: &[Value]) -> Option<Vec<Label>> {
    read_header(sheet.labels, row.iter().map(|cell| cell.raw(sheet.text)))
}

/// The labels that some texts are, if they read as a header and not as a record.
pub fn read_header<'a>(
    labels: &Labels,
    cells: impl Iterator<Item = &'a str> + Clone,
) -> Option<Vec<Label>> {
    let is_number =
        |cell: &str| cell.starts_with(|sign: char| sign.is_ascii_digit() || sign == '+');
    let is_data = |cell: &str| {
        cell.len() > 4 && is_number(cell) && !is_period(cell)
            || cell.contains('@') && cell.contains('.')
    };
    if cells.clone().any(is_data) {
        return None;
    }
    let read: Vec<_> = cells.clone().map(|cell| labels.read(cell)).collect();
    let (mut filled, mut known, mut telling, mut numbers) = (0, 0, 0, 0);
    for (cell, label) in cells.clone().zip(&read).filter(|(cell, _)| !cell.is_empty()) {
        let is_known = is_known(*label, cell);
        let is_telling = label.meaning.is_sensitive()
            && !matches!(label.meaning, Meaning::Party | Meaning::Likely);
        filled += 1;
        known += usize::from(is_known || cell.contains('_'));
        telling += usize::from(is_known && is_telling);
        numbers += usize::from(is_number(cell));
    }
    let has_person = |bar: f32| {
        let mut unknown = cells.clone().zip(&read).filter(|(_, label)| !label.is_exact);
        unknown.any(|(cell, _)| shape::is_proper(cell) && likeness(cell) > bar)
    };
    let is_header = match (telling, numbers) {
        (2.., _) => true,
        (1, _) => !has_person(0.85),
        (0, 0) => known > 0 && known * 3 >= filled && !has_person(0.55),
        (0, _) => false,
    };
    is_header.then_some(read)
}

/// Whether a cell is a label, and not a name that happens to end in a listed word.
fn is_known(label: Label, cell: &str) -> bool {
    label.is_exact
        || label.meaning != Meaning::Unknown
            && !shape::is_proper(cell)
            && cell.split(' ').count() < 4
}

/// `2026-03` or `2026Q1`, which may head a column.
fn is_period(cell: &str) -> bool {
    cell.len() <= 10
        && (cell.starts_with("20") || cell.starts_with("19"))
        && !cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the labels run down the first column.
fn is_transposed(sheet: &Sheet, rows: &[&[Value]], header: Option<&Vec<Label>>) -> bool {
    let is_telling = |label: &Label| label.is_exact && label.meaning.is_sensitive();
    let across =
        header.map_or(0, |labels| labels.iter().skip(1).filter(|label| is_telling(label)).count());
    let cells = rows.iter().map(|row| row[0].raw(sheet.text)).filter(|cell| !cell.is_empty());
    let is_word =
        |cell: &str| cell.starts_with(|sign: char| sign.is_alphabetic() || "_*`".contains(sign));
    let words = cells.clone().filter(|cell| is_word(cell)).count();
    if rows[0].len() < 2 || across > 0 || words * 4 < cells.clone().count() * 3 {
        return false;
    }
    let (mut known, mut telling, mut distinct) = (0, 0, Vec::new());
    for (index, cell) in cells.enumerate() {
        if distinct.contains(&cell) {
            known += 1;
            continue;
        }
        distinct.push(cell);
        let label = sheet.labels.read(cell);
        known += usize::from(is_known(label, cell));
        // A role, such as `Manager`, is as often a value.
        let is_role = matches!(label.meaning, Meaning::Party | Meaning::Likely)
            && cell.starts_with(char::is_uppercase)
            && !cell.contains(' ');
        telling += usize::from(is_known(label, cell) && label.meaning.is_sensitive() && !is_role);
        if index == 5 && known < 2 {
            return false;
        }
    }
    let is_alone = rows.len() == 1
        && rows[0].len() == 2
        && !sheet.labels.read(rows[0][1].raw(sheet.text)).is_exact;
    telling > 0 && (is_alone || known >= 2 && known * 5 >= words * 2)
}

const HELD_ROWS: usize = 16;
