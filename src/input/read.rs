//! Hands each source to the reader of its format.

use std::collections::VecDeque;
use std::io::Read;
use std::path::Path;

use super::format::Format;
use super::raw::{Content, LARGEST_IMAGE_FILE, MOST_BYTES_HELD, Raw, Raws, Source, only};
use super::rules::Rules;
use super::{array, choose, record, table, text};
use crate::builtin::{AnyMeasure, FILE_KINDS, Reading};
use crate::error::{At, Error, Result};
use crate::files::{Archive, Array, Lines, Stream};

/// The raw objects of one source after another.
pub struct Files {
    /// The sources that are still to be read.
    pub sources: VecDeque<Source>,
    pub current: Raws,
    pub rules: Rules,
}

impl Iterator for Files {
    type Item = Result<Raw>;

    fn next(&mut self) -> Option<Result<Raw>> {
        loop {
            if let Some(raw) = self.current.next() {
                return Some(raw);
            }
            match read(self.sources.pop_front()?, &mut self.rules) {
                Ok(raws) => self.current = raws,
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl Files {
    /// The measure that the first objects call for. They are still to be read.
    pub fn chosen_measure(&mut self, paths: &str) -> Result<AnyMeasure> {
        let images = self.sources.iter().filter(|source| source.is_image());
        let images: Vec<_> = images.filter_map(|source| source.path.clone()).collect();
        let mut first = vec![];
        let mut bytes = 0;
        while first.len() < choose::VOTERS
            && bytes < MOST_BYTES_HELD
            && let Some(raw) = self.next().transpose()?
        {
            bytes += raw.size();
            first.push(raw);
        }
        if first.is_empty() {
            return Err(
                Error::input(paths, "there are no objects here").remedied("for an empty index, name a [--measure=]")
            );
        } else if first[0].content.is_err() && !self.rules.options.skip_bad {
            first.remove(0).content?;
        }
        let measure = choose::measure(&first, &images);
        let rest = std::mem::replace(&mut self.current, Box::new(std::iter::empty()));
        self.current = Box::new(first.into_iter().map(Ok).chain(rest));
        measure
    }
}

/// The format of a file. One that cannot be opened goes by its name, and fails when it is read.
pub fn format_of(path: &Path, reading: Option<Reading>) -> Option<Format> {
    let Ok(stream) = Stream::open(path) else { return Format::of_name(path) };
    Format::of_bytes(path, stream.head()).or_else(|| Format::of_text(&mut Lines::new(stream), reading, false))
}

fn read(source: Source, rules: &mut Rules) -> Result<Raws> {
    let stream = match &source.path {
        Some(path) if source.is_whole => return Ok(only(source.whole(Ok(Content::File(path.clone()))))),
        Some(path) => match Stream::open(path) {
            Err(error) if matches!(Format::of_name(path), Some(Format::Image | Format::Own(_) | Format::Json)) => {
                return Ok(only(source.whole(Err(error))));
            }
            stream => stream?,
        },
        None => Stream::stdin()?,
    };
    let mut format = Format::of_bytes(&stream.path, stream.head());
    // Some formats have no signature, so under their measure a pipe brings those unless it brings JSON.
    if let (None, Some(Reading::Own(kind))) = (format, rules.reading)
        && source.is_piped
        && !stream.may_be_json()
    {
        format = Some(Format::Own(kind));
    }
    match format {
        Some(Format::Own(kind)) if source.is_piped => Ok(only(source.whole((kind.read)(stream).map(Content::Object)))),
        Some(Format::Own(kind)) => Ok(only(source.whole(Ok(Content::Own(kind, stream.path))))),
        Some(Format::Array) => {
            array::read(source, Array::open(stream, array::most_in_row(rules))?, [None, None], rules)
        }
        Some(Format::Archive) => array::read_archive(source, Archive::open(stream)?, rules),
        Some(_) => Ok(only(source.whole(image(stream)))),
        None => of_text(source, Lines::new(stream), rules),
    }
}

fn image(stream: Stream) -> Result<Content> {
    let path = stream.path.clone();
    if stream.is_file {
        return Ok(Content::File(path));
    }
    let mut bytes = vec![];
    stream.take(LARGEST_IMAGE_FILE + 1).read_to_end(&mut bytes).at(&path).map(|_| Content::Image(bytes))
}

fn of_text(source: Source, mut lines: Lines, rules: &mut Rules) -> Result<Raws> {
    match Format::of_text(&mut lines, rules.reading, source.is_piped) {
        Some(format @ (Format::Json | Format::JsonLines)) => {
            Ok(record::records(source, lines, format == Format::JsonLines))
        }
        Some(Format::Table) => table::read(source, table::open(lines)?, rules.options.header, rules),
        Some(Format::Sequences) => text::sequences(source, lines, rules.choices.id_from),
        Some(Format::Text) => Ok(text::lines(source, lines)),
        Some(Format::Annotated) => Err(Error::input(&source.id, "ARFF and .ts files are not read").remedied(
            "save the lines below @data as a .csv, with a comma for the colon before the class, and name the class's \
             column with [--label-column=]; or save cases x channels x steps as .npy, and pass [--channels-first]",
        )),
        _ => {
            let own = FILE_KINDS.map(|kind| kind.plural).join(", ");
            let known = format!(
                "vindex reads images, {own}, JSON, tables of text, .npy, .npz, FASTA, FASTQ and .txt, gzipped or not"
            );
            let remedy = "unpack an archive, and save a spreadsheet as CSV; other files need a program as the measure ([--measure-cmd=])";
            Err(Error::input(&source.id, known).remedied(remedy))
        }
    }
}

/// Refuses to make one object of a lone file that holds several.
pub fn refuse_collection(source: &Source, rules: &Rules) -> Result<()> {
    let mut rules = Rules::new(&rules.options, rules.reading)?;
    let holds_several = match source.path.as_deref().and_then(|path| format_of(path, None)) {
        Some(Format::Table | Format::Array | Format::Archive) => true,
        Some(_) => {
            read(Source { is_whole: false, ..source.clone() }, &mut rules).is_ok_and(|raws| raws.take(2).count() > 1)
        }
        None => false,
    };
    let fault = Error::input(&source.id, "under a program a file is one object, and this is the only file");
    let remedy = "[--records] reads the objects in it, and [--no-records] takes it whole";
    if holds_several { Err(fault.remedied(remedy)) } else { Ok(()) }
}
