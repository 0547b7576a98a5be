//! Converts between absolute paths and the way a test file spells the paths of the crate under test.

use crate::util::identifier::identifier;

const CRATE: &str = "crate";
const SUPER: &str = "super";

/// The position of a test file relative to the crate. Absolute paths start with `crate`, and have no `r#`.
#[derive(Clone, PartialEq)]
pub struct Anchor {
    /// The name by which the test file refers to the crate: its own name, or `crate`.
    pub root: String,
    /// For unit tests, the path of the module that they are a child of.
    pub module: Vec<String>,
}

fn segments(path: &str) -> Vec<&str> {
    let raw = path.split("::");
    raw.map(|name| name.trim_start_matches("r#")).collect()
}

impl Anchor {
    /// Makes a path in the test file absolute. A path into another crate is returned unchanged.
    pub fn absolute(&self, written: &str) -> String {
        let names = segments(written);
        let supers = names.iter().take_while(|&&name| name == SUPER).count();
        let mut path = vec![CRATE];
        if names[0] == self.root {
            path.extend(&names[1..]);
        } else if self.root == CRATE && (1..=self.module.len() + 1).contains(&supers) {
            let outer = &self.module[..self.module.len() + 1 - supers];
            path.extend(outer.iter().map(String::as_str));
            path.extend(&names[supers..]);
        } else {
            path = names;
        }
        path.join("::")
    }

    /// Spells an absolute path for the test file, starting with `super` if the path that it `replaces` does.
    pub fn spelled(&self, path: &str, replaces: &str) -> String {
        let mut names = segments(path);
        if names[0] == CRATE && segments(replaces)[0] == SUPER {
            let pairs = names[1..].iter().zip(&self.module);
            let common = pairs.take_while(|(own, other)| *own == other).count();
            names.splice(..=common, vec![SUPER; self.module.len() + 1 - common]);
        } else if names[0] == CRATE {
            names[0] = &self.root;
        }
        let spell = |name: &str| match name {
            CRATE | SUPER | "self" => name.to_owned(),
            _ => identifier(name),
        };
        Vec::from_iter(names.into_iter().map(spell)).join("::")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_spelled_as_the_one_that_it_replaces() {
        let anchor = Anchor {
            root: CRATE.to_owned(),
            module: vec!["net".to_owned(), "type".to_owned()],
        };
        for (path, written) in [
            ("crate::net::Host", "super::super::Host"),
            ("crate::net::type::v4::parse", "super::v4::parse"),
            ("crate::net::type::Port", "crate::net::r#type::Port"),
            ("std::net::IpAddr", "std::net::IpAddr"),
        ] {
            assert_eq!(anchor.spelled(path, written), written);
            assert_eq!(anchor.absolute(written), path);
        }
    }
}
