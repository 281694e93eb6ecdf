//! The value of `sasl.jaas.config`: `Module flag key="value" ...;`. No error quotes a value.

use std::collections::BTreeMap;

/// One login module and its options.
#[derive(Default)]
pub struct Jaas {
    /// The module's class, without its package.
    pub module: String,
    pub options: BTreeMap<String, String>,
}

const FORM: &str = "expected a form such as `org.apache.kafka.common.security.scram.ScramLoginModule required \
                    username=\"...\" password=\"...\";`";
const ENDS_EARLY: &str = "the JAAS value ends early, with no `;`. If it goes on below, end each of its lines \
                          but the last with `\\`";

impl Jaas {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (module, rest) = word(text);
        let (flag, mut rest) = word(rest);
        if flag.is_empty() && rest.is_empty() {
            return Err(ENDS_EARLY);
        }
        if !["required", "requisite", "sufficient", "optional"].contains(&&*flag.to_lowercase()) {
            return Err(FORM);
        }
        let mut options = BTreeMap::new();
        loop {
            match rest {
                "" => return Err(ENDS_EARLY),
                ";" => break,
                _ => {}
            }
            let (key, after) = word(rest);
            let after = after.strip_prefix('=').filter(|_| !key.is_empty()).ok_or(FORM)?;
            let (value, after) = value(after.trim_start())?;
            options.insert(key.to_owned(), value);
            rest = after.trim();
        }
        Ok(Self { module: module.rsplit('.').next().unwrap_or(module).to_owned(), options })
    }
}

/// The first word, and the trimmed rest.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || c == '=' || c == ';').unwrap_or(text.len()));
    (word, rest.trim())
}

fn value(text: &str) -> Result<(String, &str), &'static str> {
    let mut chars = text.chars();
    let quote = match chars.next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('“' | '”' | '‘' | '’' | '„') => {
            return Err("a value has typographic quotes: expected \"...\"");
        }
        _ => {
            let (bare, rest) = text.split_at(text.find([' ', '\t', '\n', ';']).unwrap_or(text.len()));
            return Ok((bare.to_owned(), rest));
        }
    };
    let mut value = String::new();
    loop {
        match chars.next().ok_or("a value's closing quote is missing")? {
            end if end == quote => return Ok((value, chars.as_str())),
            '\\' => value.extend(chars.next().map(|escaped| match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            })),
            other => value.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_bare_or_in_either_kind_of_quotes() {
        let jaas = Jaas::parse(r#"a.b.Module REQUIRED a=x b = 'y"; z' c="q\"\\" ;"#).unwrap();
        assert_eq!(jaas.module, "Module");
        assert_eq!(Vec::from_iter(jaas.options.values()), ["x", "y\"; z", "q\"\\"]);
    }

    #[test]
    fn a_broken_value_is_refused() {
        assert_eq!(Jaas::parse("M required a=\"b\"").err(), Some(ENDS_EARLY));
        for text in ["M a=\"b\";", "M required a;", "M required a=\"b;", "M required; N required;"] {
            assert!(Jaas::parse(text).is_err(), "{text}");
        }
    }
}
