//! The bytes of a manifest: a frozen envelope around named sections, each with its own version.
//!
//! A section that a release does not know is refused if it is *required*, and is otherwise passed
//! over and not written again, since it would be stale. So an ignorable section holds only what
//! the index can do without.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::format_1;
use super::manifest::{Cache, Manifest};
use super::objects::Extent;
use crate::error::{Error, Result};
use crate::format::{self, FORMAT, MAGIC};
use crate::measure::{Ceiling, Noise, Origin, Scale, Spec};

/// Of every section but the tuning, which has that of the search.
const VERSION: u32 = 1;
const REQUIRED: [&str; 7] = ["commit", "measure", "values", "settings", "reading", "vantages", "hints"];
const TUNING: &str = "tuning";

#[derive(Serialize, Deserialize)]
struct Section {
    version: u32,
    is_required: bool,
    #[serde(with = "format::bytes")]
    bytes: Vec<u8>,
}

type Sections = BTreeMap<String, Section>;

/// What is stored of a spec. What else may be assumed of a measure, the measure itself says.
#[derive(Serialize, Deserialize)]
struct StoredMeasure {
    name: String,
    program: Option<String>,
    revision: u64,
    metric: bool,
    symmetric: bool,
    similarity: bool,
    origin: Origin,
    built_in: bool,
    setup: Vec<Extent>,
}

/// What else is known of a measure's values. Format 2 has no such section.
#[derive(Default, Serialize, Deserialize)]
struct ValuesSection {
    ceiling: Ceiling,
    noise: Option<Noise>,
    both_ways: bool,
    lists_only_matches: bool,
}

impl Manifest {
    pub fn encode(&self) -> Vec<u8> {
        envelope(&self.sections())
    }

    /// Ties a file beside the commit to this very manifest.
    pub(super) fn hash(&self) -> u64 {
        format::hash(&self.encode())
    }

    fn sections(&self) -> Sections {
        let Spec { name, program, revision, metric, symmetric, similarity, built_in, .. } = self.spec.clone();
        let measure = StoredMeasure {
            name,
            program,
            revision,
            metric,
            symmetric,
            similarity,
            origin: self.scale.origin,
            built_in,
            setup: self.setup.clone(),
        };
        let Spec { both_ways, lists_only_matches, .. } = self.spec;
        let values = ValuesSection { ceiling: self.scale.ceiling, noise: self.noise, both_ways, lists_only_matches };
        let sections = [
            ("commit", VERSION, format::encode(&(self.commit, &self.files, self.lineage, self.next_serial))),
            ("measure", VERSION, format::encode(&measure)),
            ("values", VERSION, format::encode(&values)),
            ("settings", VERSION, format::encode(&self.settings)),
            ("reading", VERSION, format::encode(&self.reading)),
            ("vantages", VERSION, format::encode(&(&self.vantages, self.chosen))),
            ("hints", VERSION, format::encode(&self.hints)),
            ("profile", VERSION, format::encode(&self.profile)),
            ("probes", VERSION, format::encode(&self.probes)),
            ("renamed", VERSION, format::encode(&self.renamed)),
            ("upkeep", VERSION, format::encode(&self.upkeep)),
            ("cost", VERSION, format::encode(&self.cost)),
            ("distances", VERSION, format::encode(&self.distances)),
            (TUNING, self.tuning.version, self.tuning.bytes.clone()),
        ];
        let section = |(name, version, bytes): (&str, _, _)| {
            (name.to_owned(), Section { version, is_required: REQUIRED.contains(&name), bytes })
        };
        sections.map(section).into()
    }

    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self> {
        let fault = |cause: &str| Error::damaged(path, cause);
        let (claimed, mut rest) = bytes
            .strip_prefix(MAGIC)
            .and_then(|rest| rest.split_first_chunk())
            .ok_or_else(|| fault("it is cut short"))?;
        let claimed = u32::from_le_bytes(*claimed);
        // The frame starts with the version again, under its checksum: damage is not taken for a newer format.
        let frame = format::unframe(&mut rest);
        let versioned = if rest.is_empty() { frame.and_then(<[u8]>::split_first) } else { None };
        if let Some((own, _)) = versioned.filter(|&(&own, _)| u32::from(own) != claimed) {
            return Err(fault(&format!("it claims format {claimed}, and its content has format {own}")));
        } else if claimed > FORMAT {
            return Err(Error::NewerFormat { path: path.to_owned(), found: claimed });
        }
        match versioned {
            Some((1, content)) => format_1::decode(content).map_err(|cause| Error::damaged(path, cause)),
            Some((2 | 3, content)) => {
                let sections = format::decode(content).map_err(|cause| Error::damaged(path, cause))?;
                Ok(Manifest { format: claimed, ..Reader { sections, path }.manifest()? })
            }
            _ => Err(fault("it fails its checksum")),
        }
    }
}

/// The magic, the format version, and a frame that holds the version again and the sections.
fn envelope(sections: &Sections) -> Vec<u8> {
    [&MAGIC[..], &FORMAT.to_le_bytes(), &format::frame(&format::encode(&(FORMAT, sections)))].concat()
}

struct Reader<'a> {
    /// The sections that have not been taken.
    sections: Sections,
    path: &'a Path,
}

impl Reader<'_> {
    fn manifest(mut self) -> Result<Manifest> {
        let (commit, files, lineage, next_serial) = self.required("commit")?;
        let StoredMeasure { name, program, revision, metric, symmetric, similarity, origin, built_in, setup } =
            self.required("measure")?;
        let ValuesSection { ceiling, noise, both_ways, lists_only_matches } = self.take("values")?.unwrap_or_default();
        let spec = Spec { both_ways, lists_only_matches, ..Spec::new(name) };
        let (vantages, chosen) = self.required("vantages")?;
        let tuning = self.sections.remove(TUNING).map(|Section { version, bytes, .. }| Cache { version, bytes });
        let manifest = Manifest {
            format: FORMAT,
            commit,
            files,
            lineage,
            next_serial,
            spec: Spec { program, revision, metric, symmetric, similarity, built_in, ..spec },
            scale: Scale { origin, ceiling },
            noise,
            setup,
            settings: self.required("settings")?,
            reading: self.required("reading")?,
            vantages,
            chosen,
            hints: self.required("hints")?,
            profile: self.take("profile")?.unwrap_or_default(),
            probes: self.take("probes")?.unwrap_or_default(),
            renamed: self.take("renamed")?.unwrap_or_default(),
            upkeep: self.take("upkeep")?.unwrap_or_default(),
            cost: self.take("cost")?.unwrap_or_default(),
            distances: self.take("distances")?.unwrap_or_default(),
            tuning: tuning.unwrap_or_default(),
        };
        self.refuse_unknown().map(|()| manifest)
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let is_known = self.sections.get(name).is_some_and(|section| section.version == VERSION);
        let section = is_known.then(|| self.sections.remove(name)).flatten();
        let decoded = section.map(|section| format::decode(&section.bytes)).transpose();
        decoded.map_err(|cause| Error::damaged(self.path, format!("its section {name:?} cannot be read ({cause})")))
    }

    fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        match self.take(name)? {
            Some(content) => Ok(content),
            None if self.sections.contains_key(name) => Err(self.too_new(name)),
            None => Err(Error::damaged(self.path, format!("its section {name:?} is missing"))),
        }
    }

    fn refuse_unknown(&self) -> Result<()> {
        let unknown = self.sections.iter().find(|(_, section)| section.is_required);
        unknown.map_or(Ok(()), |(name, _)| Err(self.too_new(name)))
    }

    fn too_new(&self, name: &str) -> Error {
        let cause = format!("{} has a section {name:?} that is newer than this vindex reads", self.path.display());
        Error::invalid(cause).remedied("upgrade vindex")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Manifest {
        let mut manifest = Manifest::new(Spec::new("any").symmetric(true), [("p".into(), "3".into())].into());
        (manifest.commit, manifest.upkeep.credit, manifest.profile.seconds_per_call) = (7, 9, f64::NAN);
        Manifest { tuning: Cache { version: 77, bytes: vec![1, 2] }, ..manifest }
    }

    fn read_with(name: &str, version: u32, is_required: bool) -> Result<Manifest> {
        let mut sections = sample().sections();
        sections.insert(name.into(), Section { version, is_required, bytes: b"of a later release".into() });
        Manifest::decode(&envelope(&sections), Path::new("manifest"))
    }

    #[test]
    fn a_manifest_reads_back_and_with_a_nan_is_still_its_own_commit() {
        let read = Manifest::decode(&sample().encode(), Path::new("manifest")).unwrap();
        assert_eq!(format!("{read:?}"), format!("{:?}", sample()));
        assert!(read.is_same_commit(&sample()) && !read.is_same_commit(&Manifest { commit: 1, ..sample() }));
    }

    #[test]
    fn a_later_section_is_passed_over_unless_it_is_required() {
        assert_eq!(read_with("later", 1, false).unwrap().encode(), sample().encode());
        assert_eq!(read_with("upkeep", 2, false).unwrap().upkeep.credit, 0);
        for (name, version) in [("later", 1), ("upkeep", 2), ("settings", 2)] {
            let error = read_with(name, version, true).unwrap_err().to_string();
            assert!(error.contains(name) && error.contains("upgrade"), "{error}");
        }
    }
}
