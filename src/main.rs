fn main() -> std::process::ExitCode {
    refit::startup::main()
}
