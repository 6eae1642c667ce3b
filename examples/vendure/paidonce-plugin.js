// Lets paidonce take the place of the Stripe plugin's webhook. Keep StripePlugin, and add this beside it:
//
//     plugins: [StripePlugin.init({}), paidoncePlugin(process.env.PAIDONCE_HANDLER_SECRET)]
//
// It serves the url handler of the topic order.paid at /paidonce-job. Any answer but 200 makes paidonce call again.
const crypto = require('node:crypto');
const core = require('@vendure/core');
const { ModuleRef } = require('@nestjs/core');
const { Inject } = require('@nestjs/common');
const { raw } = require('express');

const TOLERANCE_S = 300;

function isSigned(key, headers, body) {
    const time = headers['webhook-timestamp'];
    const mac = crypto.createHmac('sha256', key).update(`${headers['webhook-id']}.${time}.`).update(body).digest('base64');
    const wanted = Buffer.from(`v1,${mac}`);
    const offered = (headers['webhook-signature'] ?? '').split(' ').map(signature => Buffer.from(signature));
    return Math.abs(Date.now() / 1000 - Number(time)) <= TOLERANCE_S &&
        offered.some(signature => signature.length === wanted.length && crypto.timingSafeEqual(signature, wanted));
}

// Vendure's services return their errors. Throwing one rolls the transaction back.
function succeeded(result) {
    if (core.isGraphQlErrorResult(result)) {
        throw new Error(result.transitionError ?? result.message);
    }
    return result;
}

function inStripesUnits({ amount, currency }) {
    const { maximumFractionDigits } = new Intl.NumberFormat('en', { style: 'currency', currency }).resolvedOptions();
    return Math.round(Number(amount) * (maximumFractionDigits === 0 ? 1 : 100));
}

// The payment is stored under the provider's id, so a job that runs again finds it and does nothing.
async function addPayment(injector, job) {
    const connection = injector.get(core.TransactionalConnection);
    const orders = injector.get(core.OrderService);
    // Vendure reprices a cart in the context's currency.
    const admin = await injector.get(core.RequestContextService).create({ apiType: 'admin', currencyCode: job.currency });
    await connection.withTransaction(admin, async ctx => {
        const order = await connection.getRepository(ctx, core.Order).createQueryBuilder('order')
            .where({ code: job.order_id }).setLock('pessimistic_write').getOneOrFail();
        if ((await orders.getOrderPayments(ctx, order.id)).some(payment => payment.transactionId === job.payment_id)) {
            return;
        }
        if (order.currencyCode !== job.currency) {
            throw new Error(`the cart ${order.code} is no longer in ${job.currency}`);
        }
        if (order.state !== 'ArrangingPayment') {
            succeeded(await orders.transitionToState(ctx, order.id, 'ArrangingPayment'));
        }
        const methods = await injector.get(core.PaymentMethodService).findAll(ctx);
        const placed = succeeded(await orders.addPaymentToOrder(ctx, order.id, {
            method: methods.items.find(method => method.handler.code === 'stripe').code,
            metadata: { paymentIntentId: job.payment_id, paymentIntentAmountReceived: inStripesUnits(job) },
        }));
        if (placed.state !== 'PaymentSettled') {
            throw new Error(`the cart ${order.code} has changed since it was paid`);
        }
    });
}

exports.paidoncePlugin = secret => {
    const key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
    let injector;

    async function serve(request, response) {
        if (!Buffer.isBuffer(request.body) || !isSigned(key, request.headers, request.body)) {
            response.status(401).send('Not signed by paidonce.');
            return;
        }
        try {
            const job = JSON.parse(request.body);
            if (job.topic !== 'order.paid') {
                throw new Error(`this handler takes only order.paid, and not ${job.topic}`);
            }
            await addPayment(injector, job);
            response.send('Done.');
        } catch (error) {
            response.status(500).send(error.message);
        }
    }

    class PaidoncePlugin {
        constructor(moduleRef) {
            injector = new core.Injector(moduleRef);
        }
    }
    Inject(ModuleRef)(PaidoncePlugin, undefined, 0);
    core.VendurePlugin({
        imports: [core.PluginCommonModule],
        compatibility: '^3.0.0',
        configuration: config => {
            // beforeListen puts it ahead of the JSON parser, since the signature is of the body as it was sent.
            config.apiOptions.middleware.push({ route: '/paidonce-job', handler: [raw({ type: '*/*' }), serve], beforeListen: true });
            return config;
        },
    })(PaidoncePlugin);
    return PaidoncePlugin;
};
