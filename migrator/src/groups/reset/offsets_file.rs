//! The CSV that `--from-file` reads and `--export` writes, in the two forms of Kafka's tool:
//! `topic,partition,offset` for one group and `group,topic,partition,offset` for several.

use std::collections::HashMap;

/// One line of an offsets file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OffsetLine {
    /// The group, if the file names one.
    pub group: Option<String>,
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The offset to commit.
    pub offset: i64,
}

const COLUMNS: [&str; 4] = ["group", "topic", "partition", "offset"];

/// Reads an offsets file. A header, if there is one, may put the columns in any order.
pub fn read_offsets(text: &str) -> Result<Vec<OffsetLine>, String> {
    // Spreadsheets save with semicolons or tabs, neither of which a topic's name can hold.
    let first = text.lines().find(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'));
    let delimiter = [b',', b';', b'\t'].into_iter().find(|delimiter| {
        first.is_some_and(|line| line.bytes().filter(|byte| byte == delimiter).count() >= 2)
    });
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter.unwrap_or(b','))
        .has_headers(false)
        .flexible(true)
        .comment(Some(b'#'))
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());

    let (mut lines, mut seen, mut header) = (Vec::new(), HashMap::new(), None);
    for record in reader.records() {
        let record = record.map_err(|cause| cause.to_string())?;
        let mut cells: Vec<&str> = record.iter().collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let named = COLUMNS.map(|name| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name)));
        if named[1..].iter().all(Option::is_some) {
            header = Some(named);
        } else if !cells.is_empty() {
            // The reader's own count misses blank lines, and the LF of a CRLF.
            let at = record.position().map_or(0, |position| position.byte() as usize);
            let number = |at: usize| {
                let rest = text[at..].trim_start_matches(['\r', '\n']);
                text[..text.len() - rest.len()].matches('\n').count() + 1
            };
            let line = read_line(&cells, header).map_err(|cause| format!("line {}: {cause}", number(at)))?;
            // Otherwise `orders,0,1,234` would pass for a line about another group.
            if lines.first().is_some_and(|first: &OffsetLine| first.group.is_some() != line.group.is_some()) {
                return Err(format!(
                    "line {}: it has {} columns, unlike the lines before it",
                    number(at),
                    cells.len()
                ));
            }
            let key = (line.group.clone(), line.topic.clone(), line.partition);
            match seen.insert(key, (line.offset, at)) {
                Some((offset, earlier)) if offset != line.offset => {
                    return Err(format!(
                        "lines {} and {} give {}:{} different offsets; keep one",
                        number(earlier),
                        number(at),
                        line.topic,
                        line.partition
                    ));
                }
                Some(_) => {}
                None => lines.push(line),
            }
        }
    }
    if lines.is_empty() {
        return Err("it holds no offsets; expected lines of topic,partition,offset".to_owned());
    }
    Ok(lines)
}

fn read_line(cells: &[&str], header: Option<[Option<usize>; 4]>) -> Result<OffsetLine, String> {
    let columns = match (header, cells.len()) {
        (Some(columns), _) => columns,
        (None, 3) => [None, Some(0), Some(1), Some(2)],
        (None, 4) => [Some(0), Some(1), Some(2), Some(3)],
        (None, _) => {
            return Err(format!(
                "`{}` is neither topic,partition,offset nor group,topic,partition,offset",
                cells.join(",")
            ));
        }
    };
    let cell = |column: usize| {
        let found = columns[column].and_then(|index| cells.get(index)).filter(|cell| !cell.is_empty());
        found.copied().ok_or_else(|| format!("the {} is missing", COLUMNS[column]))
    };
    let number = |column: usize| {
        let text = cell(column)?;
        // An exponent is refused, because a spreadsheet that writes one has rounded the number.
        let whole = text.strip_suffix(".0").unwrap_or(text).parse::<i64>().ok().filter(|number| *number >= 0);
        whole.ok_or_else(|| format!("the {} `{text}` is not a whole number in plain digits", COLUMNS[column]))
    };
    if !crate::link::is_topic_name(cell(1)?) {
        return Err(format!("`{}` cannot be a topic's name", cell(1)?.escape_debug()));
    }
    Ok(OffsetLine {
        group: columns[0].map(|_| cell(0).map(str::to_owned)).transpose()?,
        topic: cell(1)?.to_owned(),
        partition: number(2)?.try_into().map_err(|_| "the partition is too large".to_owned())?,
        offset: number(3)?,
    })
}

/// Writes lines that [`read_offsets`] and Kafka's tool both read.
pub fn write_offsets(lines: impl IntoIterator<Item = OffsetLine>) -> String {
    let mut writer = csv::WriterBuilder::new().flexible(true).comment(Some(b'#')).from_writer(Vec::new());
    for line in lines {
        let cells = [line.topic, line.partition.to_string(), line.offset.to_string()];
        writer.write_record(line.group.into_iter().chain(cells)).expect("writing to memory cannot fail");
    }
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("every cell is text")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(group: Option<&str>, partition: i32, offset: i64) -> OffsetLine {
        OffsetLine { group: group.map(str::to_owned), topic: "orders".to_owned(), partition, offset }
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        for text in [
            "orders,0,5\norders,1,7",
            "orders,0.0,5.0\norders,1.0,7.0",
            "\u{feff}orders,0,5\r\norders,1,7\r\n\r\n",
            "# before the deploy\n orders , 0 , 5 ,\n,,\n\"orders\",1,7\norders,0,5\n",
            "Topic;Partition;Offset\norders;0;5\norders;1;7\n",
            "offset\ttopic\tpartition\n5\torders\t0\n7\torders\t1\n",
        ] {
            assert_eq!(read_offsets(text), Ok(vec![line(None, 0, 5), line(None, 1, 7)]), "{text:?}");
        }
    }

    #[test]
    fn what_is_written_reads_back() {
        let lines = vec![line(Some("a, \"b\""), 0, 5), line(Some("#c"), 0, 9)];
        assert_eq!(read_offsets(&write_offsets(lines.clone())), Ok(lines));
    }

    #[test]
    fn a_bad_line_is_named() {
        let error = |text| read_offsets(text).unwrap_err();
        assert!(error("orders,0,5\r\n\r\norders,1,1.2E+07\r\n").starts_with("line 3: the offset `1.2E+07`"));
        assert!(error("orders,0\n").starts_with("line 1: `orders,0` is neither"));
        assert!(error("orders,0,5\norders,0,6\n").starts_with("lines 1 and 2"));
        assert!(error("orders,0,5\norders,1,1,234\n").starts_with("line 2: it has 4 columns"));
        assert!(error("\n").contains("no offsets"));
    }
}
