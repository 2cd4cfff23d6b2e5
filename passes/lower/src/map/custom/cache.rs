//! What the synthesis found for a PE in earlier runs. It only saves time: a rule from here is proved again.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::Pe;
use cgra_tv_ir::term::Bits;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::goal::{Rule, Source};
use super::solve::Answer;

#[derive(Serialize, Deserialize)]
enum Entry {
    Found { instruction: String, sources: [Source; 6] },
    None,
    Undecided,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    /// By network.
    instructions: Option<[Vec<String>; 2]>,
    answers: BTreeMap<String, Entry>,
}

/// The file's first line is a checksum, since a damaged "none" could not be told from a true one.
pub struct Cache {
    pe: Pe,
    /// With the PE and the build that it is for.
    file: Option<(PathBuf, String)>,
    contents: Contents,
    has_changed: bool,
}

fn checksum(owner: &str, body: &str) -> String {
    Sha256::digest([owner, body].join("\n")).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Cache {
    pub fn open(pe: Pe) -> Self {
        let file = match (pe, cgra_tv_solve::cache::folder_and_build()) {
            (Pe::Custom(custom), Some((folder, build))) => {
                let name = format!("rules-{}.txt", checksum(custom.digest(), ""));
                Some((folder.join(name), format!("{} {build}", custom.digest())))
            }
            _ => None,
        };
        let read = |(path, owner): &(PathBuf, String)| {
            let text = std::fs::read_to_string(path).ok()?;
            let (_, body) = text.split_once('\n').filter(|(sum, body)| *sum == checksum(owner, body))?;
            serde_json::from_str(body).ok()
        };
        Self { pe, contents: file.as_ref().and_then(read).unwrap_or_default(), file, has_changed: false }
    }

    fn instruction(&self, digits: &str) -> Option<Bits> {
        Bits::parse(self.pe.instruction_width(), digits, 16)
    }

    pub fn instructions(&self, network: Network) -> Option<Vec<Bits>> {
        self.contents.instructions.as_ref()?[network as usize].iter().map(|digits| self.instruction(digits)).collect()
    }

    pub fn keep_instructions(&mut self, instructions: [Vec<&Bits>; 2]) {
        let digits = instructions.map(|all| all.iter().map(|instruction| format!("{instruction:x}")).collect());
        (self.contents.instructions, self.has_changed) = (Some(digits), true);
    }

    pub fn answer(&self, key: &str, network: Network) -> Option<Answer> {
        Some(match self.contents.answers.get(key)? {
            Entry::Found { instruction, sources } => {
                Answer::Found(Rule { instruction: self.instruction(instruction)?, sources: *sources, network })
            }
            Entry::None => Answer::None,
            Entry::Undecided => Answer::Undecided,
        })
    }

    pub fn keep(&mut self, key: &str, answer: &Answer) {
        let entry = match answer {
            Answer::Found(rule) => {
                Entry::Found { instruction: format!("{:x}", rule.instruction), sources: rule.sources }
            }
            Answer::None => Entry::None,
            Answer::Undecided => Entry::Undecided,
        };
        self.contents.answers.insert(key.into(), entry);
        self.has_changed = true;
    }

    /// A cache that cannot be written only costs time.
    fn write(&self) -> Option<()> {
        let ((path, owner), body) = (self.file.as_ref()?, serde_json::to_string(&self.contents).ok()?);
        std::fs::create_dir_all(path.parent()?).ok()?;
        let text = format!("{}\n{body}", checksum(owner, &body));
        cgra_tv_solve::scratch::File::write_in(path.parent()?, text.as_bytes()).ok()?.persist(path).ok()
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if self.has_changed {
            self.write();
        }
    }
}
