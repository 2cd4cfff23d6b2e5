fn main() -> std::process::ExitCode {
    cgra_tv::cgra_opt()
}
