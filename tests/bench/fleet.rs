//! Twenty agents through an outage of a minute: `cargo bench --bench fleet`.

fn main() {
    support::fleet::assert_every_sample_arrives_once(20, std::time::Duration::from_secs(3));
}
