//! The paths of schema lines, such as `content[text].text`.

/// The path of the line `path: type [= value]`.
pub fn get_line_path(line: &str) -> &str {
    line.split_once(": ").map_or(line, |(path, _)| path)
}

/// `a[b].c` gives `a`, `a[b]` and `a[b].c`.
pub fn list_prefixes(path: &str) -> Vec<&str> {
    let mut prefixes = Vec::new();
    let mut is_in_brackets = false;
    for (index, character) in path.char_indices() {
        if index > 0 && !is_in_brackets && matches!(character, '.' | '[') {
            prefixes.push(&path[..index]);
        }
        is_in_brackets = character == '[' || (is_in_brackets && character != ']');
    }
    prefixes.push(path);
    prefixes
}

/// The suffixes that start with a field name, longest first: `a[b].c` gives `a[b].c` and `c`.
pub fn list_suffixes(path: &str) -> Vec<&str> {
    let remainders = list_prefixes(path).into_iter().map(|prefix| path[prefix.len()..].trim_start_matches('.'));
    [path].into_iter().chain(remainders).filter(|suffix| !suffix.is_empty() && !suffix.starts_with('[')).collect()
}
