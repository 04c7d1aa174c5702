use tulip_admission::Permit;

fn pay(_: Permit) {}

fn pay_twice(permit: Permit) {
    pay(permit);
    pay(permit);
}

fn main() {}
