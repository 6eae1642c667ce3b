// A Vendure on loopback with its Stripe plugin and the example's. Its settings come from checkouts.py.
const settings = JSON.parse(process.env.VENDURE_SETTINGS);

// The Stripe plugin has no setting for the API's host, so it gets a client that has.
const Stripe = require('stripe');
require.cache[require.resolve('stripe')].exports = class extends Stripe {
    constructor(key, options) {
        super(key, { ...options, host: '127.0.0.1', port: settings.stripePort, protocol: 'http' });
    }
};

const core = require('@vendure/core');
const { StripePlugin } = require('@vendure/payments-plugin/package/stripe');
const { paidoncePlugin } = require('../../examples/vendure/paidonce-plugin');

async function main() {
    const app = await core.bootstrap({
        apiOptions: { hostname: '127.0.0.1', port: settings.port },
        authOptions: { tokenMethod: 'bearer', superadminCredentials: { identifier: 'admin', password: settings.password } },
        dbConnectionOptions: { type: 'postgres', synchronize: true, username: 'shop', ...settings.database },
        paymentOptions: { paymentMethodHandlers: [] },
        plugins: [StripePlugin.init({}), paidoncePlugin(settings.handlerSecret)],
    });
    await app.get(core.Populator).populateInitialData({
        defaultLanguage: 'en',
        defaultZone: 'Europe',
        countries: [{ name: 'Germany', code: 'DE', zone: 'Europe' }],
        taxRates: [{ name: 'Standard', percentage: 20 }],
        shippingMethods: [{ name: 'Parcel', price: 500 }],
        paymentMethods: [{
            name: 'Stripe',
            handler: { code: 'stripe', arguments: [{ name: 'apiKey', value: 'sk_test_example' }, { name: 'webhookSecret', value: settings.stripeSecret }] },
        }],
        collections: [],
    });
    console.log('The shop is open.');
}

main().catch(error => {
    console.error(error);
    process.exit(1);
});
