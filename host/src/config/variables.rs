//! Environment variables in a label's value, as `${NAME}`.

use std::env::VarError;

/// Replaces each `${NAME}`, and each `$$` with a dollar. Any other dollar stands for itself.
pub fn expand(
    text: &str,
    look_up: impl Fn(&str) -> Result<String, VarError>,
) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let Some(reference) = after.strip_prefix('{') else {
            expanded.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let (name, after) = reference.split_once('}').filter(|(name, _)| is_name(name)).ok_or(
            "`${` must start a variable, such as ${NODE_NAME}, which takes no default; for a \
             dollar itself, write $$",
        )?;
        expanded += &look_up(name).map_err(|error| explain(name, &error))?;
        rest = after;
    }
    Ok(expanded + rest)
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn explain(name: &str, error: &VarError) -> String {
    match error {
        VarError::NotPresent => format!(
            "the environment variable {name} is not set; start gaugebox with it, or write \
             $${{{name}}} for that text itself"
        ),
        VarError::NotUnicode(_) => {
            format!("the environment variable {name} is not UTF-8; set it to text")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> Result<String, String> {
        expand(text, |name| match name {
            "NODE" => Ok("n7".into()),
            "_NESTED" => Ok("${NODE}$$".into()),
            "BYTES" => Err(VarError::NotUnicode("".into())),
            _ => Err(VarError::NotPresent),
        })
    }

    #[test]
    fn variables_and_doubled_dollars_are_replaced_once() {
        for (text, expected) in [
            ("é-${NODE}.${NODE}}", "é-n7.n7}"),
            ("$${NODE} $$${NODE}", "${NODE} $n7"),
            ("$NODE costs 5$", "$NODE costs 5$"),
            ("${_NESTED}", "${NODE}$$"),
        ] {
            assert_eq!(expanded(text).unwrap(), expected);
        }
    }

    #[test]
    fn a_bad_reference_names_the_cause() {
        assert!(expanded("${GONE}").unwrap_err().contains("GONE is not set"));
        assert!(expanded("${BYTES}").unwrap_err().contains("BYTES is not UTF-8"));
        for text in ["${", "${}", "${NODE", "${NODE:-x}", "${1}", "${A=B}", "${\0}"] {
            assert!(expanded(text).unwrap_err().contains("must start a variable"), "{text}");
        }
    }
}
