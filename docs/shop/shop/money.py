def round_cents(amount):
    return round(amount, 2)


def format_price(amount):
    return f"${amount:,.2f}"
