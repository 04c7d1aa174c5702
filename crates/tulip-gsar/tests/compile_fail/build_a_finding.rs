use tulip_gsar::Finding;

fn forge(real: Finding) -> Finding {
    Finding { asset_verified: true, ..real }
}

fn main() {}
