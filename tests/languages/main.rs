//! The examples, built by their languages' real toolchains and run in the real host.

mod examples;
mod helpers;
mod libraries;
mod memory;
mod publishing;
mod released;
mod services;
mod toolchains;

use toolchains::Language;

macro_rules! for_each_language {
    ($($module:ident: $language:expr),*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn the_example_counts_across_restarts_and_rotation() {
                examples::counts($language);
            }

            #[test]
            fn the_helper_reaches_the_host_and_makes_errors_readable() {
                helpers::check($language);
            }

            #[test]
            fn the_helper_has_streams_events_and_the_rest_of_the_system() {
                helpers::check_system($language);
            }

            #[test]
            fn the_helper_gives_the_last_readings_of_removed_directories() {
                helpers::check_watch($language);
            }

            #[test]
            #[ignore = "needs the repository's history, and builds the starter twice more"]
            fn a_released_project_runs_as_it_was_built_and_after_an_update() {
                released::check($language);
            }
        }
    )*};
}

for_each_language!(
    rust: Language::Rust, go: Language::Go, python: Language::Python, js: Language::Js, c: Language::C
);
