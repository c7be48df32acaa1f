from shop.taxes import add_tax


def parcel_weight(products):
    return sum(product.weight for product in products)


def shipping_cost(products, country):
    return add_tax(4 + parcel_weight(products) / 2, country)
