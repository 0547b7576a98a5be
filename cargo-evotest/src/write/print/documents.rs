//! Protects each `json!` from prettyplease, which would space its tokens in a way that rustfmt does not repair.

use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};

/// Collects the byte range between the parentheses of each `json!` call.
fn find(tokens: TokenStream, found: &mut Vec<Range<usize>>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        match &tokens[..index] {
            [.., TokenTree::Ident(name), TokenTree::Punct(_)]
                if name == "json" && group.to_string().starts_with('(') =>
            {
                found.push(
                    group.span_open().byte_range().end..group.span_close().byte_range().start,
                );
            }
            _ => find(group.stream(), found),
        }
    }
}

/// Formats `code` with `lay_out`, while the contents of each `json!` are masked by an identifier of equal width.
pub fn left_alone(code: &str, lay_out: fn(&str) -> String) -> String {
    let mut documents = Vec::new();
    find(code.parse().unwrap_or_default(), &mut documents);
    let name = |number: usize, bytes: &Range<usize>| {
        format!("{:_<1$}", format!("__{number}_"), bytes.len())
    };
    let mut masked = code.to_owned();
    for (number, bytes) in documents.iter().enumerate().rev() {
        masked.replace_range(bytes.clone(), &name(number, bytes));
    }
    let mut text = lay_out(&masked);
    for (number, bytes) in documents.iter().enumerate() {
        text = text.replacen(&name(number, bytes), &code[bytes.clone()], 1);
    }
    text
}

#[cfg(test)]
mod tests {

    #[test]
    fn only_the_code_around_a_document_is_laid_out() {
        let code = r#"fn f() { g(json!({"é": [1, 2]}),json!([]),"json!(x)"); }"#;
        assert_eq!(
            super::left_alone(code, crate::write::print::statement::items),
            "fn f() {\n    g(json!({\"é\": [1, 2]}), json!([]), \"json!(x)\");\n}\n"
        );
    }
}
