//! The options that say how to read the times in logs.

use jiff::tz::TimeZone;
use sigilo_scan::{DateOrder, Scanner};

#[derive(clap::Args)]
#[group(id = "times")]
pub struct Times {
    /// The zone of the logs' timestamps that name none, such as America/Sao_Paulo or UTC [default: this machine's]
    #[arg(long, value_name = "ZONE", value_parser = TimeZone::get)]
    time_zone: Option<TimeZone>,
    /// How the logs write a date such as 03/04/2027 [default: as each file's other dates show]
    #[arg(long, value_name = "ORDER", value_enum)]
    date_order: Option<Order>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    /// The day first
    Dmy,
    /// The month first
    Mdy,
}

impl Times {
    pub fn apply(&self, mut scanner: Scanner) -> Scanner {
        if let Some(zone) = &self.time_zone {
            scanner = scanner.in_zone(zone.clone());
        }
        match self.date_order {
            Some(Order::Dmy) => scanner.with_date_order(DateOrder::DayFirst),
            Some(Order::Mdy) => scanner.with_date_order(DateOrder::MonthFirst),
            None => scanner,
        }
    }
}
