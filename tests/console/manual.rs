//! The example config and the key reference say what the code does.

use refit::{
    console::{COMMANDS, KeyMap},
    store::Config,
};

const EXAMPLE: &str = include_str!("../../config.example.toml");

fn keys_of(table: &toml::Table) -> Vec<String> {
    let of_entry = |(key, value): (&String, &toml::Value)| {
        let inner =
            value.as_table().filter(|_| key != "filters" && key != "keys").map(keys_of).unwrap_or_default();
        inner.into_iter().map(|inner| format!("{key}.{inner}")).chain([key.clone()]).collect::<Vec<_>>()
    };
    let mut keys: Vec<_> = table.iter().flat_map(of_entry).collect();
    keys.sort();
    keys
}

#[test]
fn the_example_config_has_every_key_at_its_default() {
    let every_key = toml::Table::try_from(Config::default()).unwrap();
    assert_eq!(keys_of(&EXAMPLE.parse().unwrap()), keys_of(&every_key));
    let example = Config::parse(EXAMPLE).unwrap();
    assert_eq!(Config { keys: Default::default(), ..example.clone() }, Config::default());
    assert_eq!(example.keys.len(), COMMANDS.len());
    for binding in COMMANDS {
        assert_eq!(example.keys[binding.name].names(), binding.defaults, "{}", binding.name);
    }
}

#[test]
fn the_manual_lists_every_command_with_its_keys() {
    let keys = KeyMap::new(&Default::default()).unwrap();
    for binding in COMMANDS {
        let labels = keys.labels(binding.command).replace(' ', "` `");
        let row = format!("| `{labels}` | {} | `{}` |", binding.help, binding.name);
        assert!(include_str!("../../docs/keys.md").contains(&row), "docs/keys.md lacks\n{row}");
    }
}
