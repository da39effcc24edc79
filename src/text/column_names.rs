//! Finds a column by its name, in any letter case.

/// The most names that a message lists.
const MOST_LISTED: usize = 40;

pub(super) fn are_alike(name: &str, wanted: &str) -> bool {
    name.chars().flat_map(char::to_uppercase).eq(wanted.trim().chars().flat_map(char::to_uppercase))
}

/// The place of the one name that is alike, or of the one that is equal. Otherwise it gives the cause.
pub(super) fn place_among(names: &[String], wanted: &str) -> Result<usize, String> {
    let alike = Vec::from_iter((0..names.len()).filter(|&place| are_alike(&names[place], wanted)));
    let equal = Vec::from_iter(alike.iter().copied().filter(|&place| names[place] == wanted));
    match (&equal[..], &alike[..]) {
        (&[only], _) | (_, &[only]) => Ok(only),
        (_, []) => Err(format!("there is no column {wanted:?} in the header; found {}", listed(names))),
        _ => Err(format!("more than one column is called {wanted:?}: {}", listed(names))),
    }
}

/// The names, for a message.
pub(super) fn listed(names: &[String]) -> String {
    let mut names = names.iter().filter(|name| !name.is_empty());
    let mut shown =
        Vec::from_iter(names.by_ref().take(MOST_LISTED).map(|name| format!("{:?}", format!("{name:.60}"))));
    shown.extend(names.next().map(|_| "and more".into()));
    shown.join(", ")
}
