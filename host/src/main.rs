fn main() -> std::process::ExitCode {
    gaugebox::main()
}
