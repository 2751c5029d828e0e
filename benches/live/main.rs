//! `sigilo watch` beside real traffic between two new network namespaces. It needs root.

#[cfg(target_os = "linux")]
mod load;
#[cfg(target_os = "linux")]
mod measure;

#[cfg(target_os = "linux")]
use sigilo_testing::lab;

fn main() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [role, amount] if let Ok(amount) = amount.parse() => load::play(role, amount)?,
        _ => measure::all(),
    }
    Ok(())
}
